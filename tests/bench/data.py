"""Seeded records, made by column. Each is a function of its key's number and its own."""

import datetime
import functools
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

SEED = 20260614
_FIRST_DAY = datetime.date(2026, 6, 14)
_DAY = 86_400
_PIECE = 100_000
_CITIES = ("delhi", "mumbai", "kolkata", "chennai", "pune", "jaipur", "kochi", "surat")


@dataclass(frozen=True)
class Stream:
    """Messages numbered from 0. `ts` rises with the number, so a key's last message wins."""

    shape: Literal["rides", "nested"]
    # `random` and `ascending` are new keys; `updates` draws from the ascending keys in `among`.
    # Of ten `mixed` messages, seven have new ascending keys and three update the last `recent`.
    keys: Literal["random", "ascending", "updates", "mixed"]
    batch: int
    batches: int
    cities: int = len(_CITIES)
    among: range = range(0)
    recent: int = 20_000

    @property
    def kafka_partitions(self) -> int:
        """Message n is in partition n mod this, as are all the others of its key."""
        if self.keys in ("ascending", "mixed"):
            return 1
        return 8 if self.batch % 8 == 0 else 4

    @property
    def schema(self) -> pa.Schema:
        return self.messages(0, 1).schema

    def messages(self, start: int, stop: int) -> pa.Table:
        numbers = pa.arange(start, stop)
        return self._rows(self._key_numbers(numbers), pc.add(numbers, self.among.stop))

    def first(self, count: int) -> pa.Table:
        """Returns so many messages, made in pieces that fit the CPU's cache."""
        starts = range(0, count, _PIECE)
        return pa.concat_tables(self.messages(n, min(n + _PIECE, count)) for n in starts)

    def table_after(self, count: int) -> pa.Table:
        """Returns the table's rows after so many messages, in the order of `ts`."""
        if self.keys in ("random", "ascending"):
            return self.first(count)
        stored, numbers = pa.arange(0, self.among.stop), pa.arange(0, count)
        sent = pa.table({"key": self._key_numbers(numbers), "at": pc.add(numbers, len(stored))})
        last = sent.group_by("key").aggregate([("at", "max")]).sort_by("at_max")
        changed = self._rows(last["key"].combine_chunks(), last["at_max"].combine_chunks())
        if not stored:
            return changed
        kept = _ascending(len(stored), self.cities).filter(pc.invert(pc.is_in(stored, last["key"])))
        return pa.concat_tables([kept, changed])

    def _key_numbers(self, numbers: pa.Array) -> pa.Array:
        if self.keys == "mixed":
            place = _remainder(numbers, 10)
            new = pc.add(pc.multiply(pc.divide(numbers, 10), 7), pc.min_element_wise(place, 6))
            back = _draw(numbers, 1, pc.min_element_wise(new, self.recent))
            return pc.if_else(pc.less(place, 7), new, pc.subtract(new, back))
        if self.keys != "updates":
            return numbers
        step = self.kafka_partitions
        drawn = pc.multiply(_draw(numbers, 1, len(self.among) // step), step)
        return pc.add(pc.add(drawn, _remainder(numbers, step)), self.among.start)

    def _rows(self, keys: pa.Array, at: pa.Array) -> pa.Table:
        cities = pa.array(f"{_CITIES[n % 8]}{n // 8 or ''}" for n in range(self.cities))
        columns = {
            "ride_id": _uuid(keys) if self.keys == "random" else _numbered("r", keys, 10),
            "driver_id": _numbered("d", _draw(at, 2, 50_000), 5),
            "fare": pc.add(_draw(at, 3, 2_000), 40),
            "city": cities.take(_draw(keys, 4, self.cities)),
            "ts": _time(at),
        }
        return pa.table(columns | (_details(at) if self.shape == "nested" else {}))


def to_json(values: pa.Array) -> pa.Array:
    """Returns each value's JSON text. No generated string needs an escape, and none is null."""
    if pa.types.is_struct(values.type):
        parts: list[str | pa.Array] = []
        for field, member in zip(values.type, values.flatten(), strict=True):
            parts += [f'{"," if parts else "{"}"{field.name}":', to_json(member)]
        return _join(*parts, "}")
    if pa.types.is_list(values.type):
        elements = pa.ListArray.from_arrays(values.offsets, to_json(values.values))
        return _join("[", pc.binary_join(elements, ","), "]")
    if pa.types.is_string(values.type):
        return _join('"', values, '"')
    return values.cast(pa.string())


def hive_type(kind: pa.DataType) -> str:
    if pa.types.is_struct(kind):
        return f"struct<{','.join(f'{field.name}:{hive_type(field.type)}' for field in kind)}>"
    if pa.types.is_list(kind):
        return f"array<{hive_type(kind.value_type)}>"
    return {"int64": "bigint", "bool": "boolean"}.get(str(kind), str(kind))


@functools.lru_cache(maxsize=2)
def _ascending(count: int, cities: int) -> pa.Table:
    return Stream("rides", "ascending", count, 1, cities).first(count)


def _details(at: pa.Array) -> dict[str, pa.Array]:
    """Returns the columns that bring a ride to about 1.2 KB of JSON."""

    def place(of: pa.Array, salt: int) -> pa.Array:
        return _struct(
            lat=pc.divide(pc.add(_draw(of, salt, 20_000_000), 8_000_000), 1e6),
            lon=pc.divide(pc.add(_draw(of, salt + 1, 20_000_000), 70_000_000), 1e6),
            address=_words(of, salt + 2, 3),
        )

    stop_ends, stops = _elements(at, 10, 3, 7)
    tag_ends, tags = _elements(at, 11, 2, 5)
    rider = _draw(at, 12, 1_000_000)
    return {
        "rider": _struct(
            id=_uuid(rider),
            name=_words(rider, 13, 2),
            phone=_numbered("+91", _draw(rider, 14, 10**9), 10),
            rating=pc.divide(_draw(rider, 15, 500), 100.0),
            verified=pc.greater(_draw(rider, 16, 10), 0),
        ),
        "pickup": place(at, 20),
        "dropoff": place(at, 30),
        "stops": pa.ListArray.from_arrays(
            stop_ends,
            _struct(
                place=place(stops, 40),
                waited_seconds=_draw(stops, 44, 600),
                metres=_draw(stops, 45, 20_000),
            ),
        ),
        "payment": _struct(
            method=pa.array(["card", "cash", "upi", "wallet"]).take(_draw(at, 50, 4)),
            reference=_uuid(pc.add(at, 1 << 40)),
            tip=_draw(at, 51, 100),
        ),
        "tags": pa.ListArray.from_arrays(tag_ends, _words(tags, 60, 1)),
        "note": _words(at, 61, 8),
    }


def _elements(at: pa.Array, salt: int, fewest: int, most: int) -> tuple[pa.Array, pa.Array]:
    """Returns the offsets of a list in each row, and a number of its own for each element."""
    lengths = pc.add(_draw(at, salt, most - fewest + 1), fewest)
    ends = pa.concat_arrays([pa.array([0]), pc.cumulative_sum(lengths)])
    places = pa.arange(0, ends[-1].as_py())
    rows = pc.list_parent_indices(pa.LargeListArray.from_arrays(ends, places))
    numbers = pc.add(pc.multiply(at.take(rows), most), pc.subtract(places, ends.take(rows)))
    return ends.cast(pa.int32()), numbers


def _hash(numbers: pa.Array, salt: int) -> pa.Array:
    """SplitMix64, under which no two numbers collide."""
    mixed = pc.add(numbers.cast(pa.uint64()), _unsigned((SEED + salt) * 0x9E3779B97F4A7C15))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        mixed = pc.bit_wise_xor(mixed, pc.shift_right(mixed, _unsigned(shift)))
        mixed = pc.multiply(mixed, _unsigned(factor))
    return mixed


def _unsigned(number: int) -> pa.Scalar:
    return pa.scalar(number % 2**64, pa.uint64())


def _draw(numbers: pa.Array, salt: int, below: int | pa.Array) -> pa.Array:
    top = pc.shift_right(_hash(numbers, salt), _unsigned(32)).cast(pa.int64())
    return pc.shift_right(pc.multiply(top, below), 32)


def _remainder(numbers: pa.Array, divisor: int) -> pa.Array:
    return pc.subtract(numbers, pc.multiply(pc.divide(numbers, divisor), divisor))


def _join(*parts: str | pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _struct(**members: pa.Array) -> pa.Array:
    return pa.StructArray.from_arrays(members.values(), list(members))


def _numbered(prefix: str, numbers: pa.Array, digits: int) -> pa.Array:
    return _join(prefix, pc.ascii_lpad(numbers.cast(pa.string()), digits, "0"))


def _uuid(numbers: pa.Array) -> pa.Array:
    a, b, c, d, e, f, g, h = (
        _hex_digits().take(pc.bit_wise_and(pc.shift_right(half, _unsigned(n)), _unsigned(0xFFFF)))
        for half in (_hash(numbers, 5), _hash(numbers, 6))
        for n in (0, 16, 32, 48)
    )
    return _join(a, b, "-", c, "-", d, "-", e, "-", f, g, h)


def _time(seconds: pa.Array) -> pa.Array:
    days = pc.divide(seconds, _DAY)
    count = (pc.max(days).as_py() or 0) + 1
    dates = pa.array([f"{_FIRST_DAY + datetime.timedelta(n)} " for n in range(count)])
    return _join(dates.take(days), _times_of_day().take(_remainder(seconds, _DAY)))


def _words(numbers: pa.Array, salt: int, count: int) -> pa.Array:
    words = _vocabulary()
    drawn = (words.take(_draw(numbers, salt * 100 + n, len(words))) for n in range(count))
    return pc.binary_join_element_wise(*drawn, " ")


@functools.cache
def _hex_digits() -> pa.Array:
    return pa.array([f"{n:04x}" for n in range(0x10000)])


@functools.cache
def _times_of_day() -> pa.Array:
    return pa.array([f"{n // 3600:02}:{n // 60 % 60:02}:{n % 60:02}" for n in range(_DAY)])


@functools.cache
def _vocabulary() -> pa.Array:
    syllables = [c + v for c in "bdgkmnprst" for v in ("a", "i", "ur")]
    return pa.array([a + b + c for a in syllables for b in syllables for c in ("m", "ra", "li")])
