package glue

import (
	"context"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hudiconnect/hudi-connect/plugins/internal/catalog"
	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
)

func TestErrorsAreSorted(t *testing.T) {
	for code, permanent := range map[string]bool{
		"ThrottlingException": false, "ConcurrentModificationException": false, "InternalServiceException": false,
		"OperationTimeoutException": false, "ExpiredTokenException": false, "NeverSeenException": false,
		"AccessDeniedException": true, "UnrecognizedClientException": true, "InvalidInputException": true,
		"ValidationException": true, "ResourceNumberLimitExceededException": true,
	} {
		t.Run(code, func(t *testing.T) {
			f := newFixture(t, 2)
			check := func(mention string) {
				for _, call := range []func(context.Context, *catalog.Table, []catalog.Partition) error{
					f.AddPartitions, f.UpdatePartitions, f.DropPartitions,
				} {
					err := call(t.Context(), f.rides, partitions(1))
					require.ErrorContains(t, err, code)
					require.ErrorContains(t, err, mention)
					require.Equal(t, permanent, fault.IsPermanent(err))
				}
			}
			f.locked(func() { f.item = func([]string) string { return code } })
			check(`db.rides: partition ["0"]`)
			f.failRequests(func(request) string { return code })
			check("db.rides: operation error")
		})
	}
}

func TestABadPartitionKeepsOutNoOther(t *testing.T) {
	f := newFixture(t, 10)
	f.locked(func() {
		f.item = func(values []string) string {
			return map[string]string{"20": "ThrottlingException", "120": "InvalidInputException"}[values[0]]
		}
	})
	err := f.AddPartitions(t.Context(), f.rides, partitions(250))
	require.True(t, fault.IsPermanent(err))
	require.ErrorContains(t, err, `["120"]: InvalidInputException: no (2 of 250 partitions failed)`)
	f.locked(func() { require.Len(t, f.stored.partitions, 248) })
}

func TestAPartitionThatSpoilsItsRequestKeepsOutNoOther(t *testing.T) {
	f := newFixture(t, 0)
	f.failRequests(func(r request) string {
		for _, p := range r.PartitionInputList {
			if p.Values[0] == "20" || p.Values[0] == "120" {
				return "ValidationException"
			}
		}
		return ""
	})
	err := f.AddPartitions(t.Context(), f.rides, partitions(250))
	require.True(t, fault.IsPermanent(err))
	require.ErrorContains(t, err, "(2 of 250 partitions failed)")
	f.locked(func() { require.Len(t, f.stored.partitions, 248) })

	sent := 0
	f.failRequests(func(request) string { sent++; return "InvalidInputException" })
	require.ErrorContains(t, f.AddPartitions(t.Context(), f.rides, partitions(1000)), "InvalidInputException")
	f.locked(func() { require.Less(t, sent, 3*maxRefusals, "a fault in all of them ends the search") })
}

func TestUpdatingAMissingPartitionFails(t *testing.T) {
	f := newFixture(t, 1)
	require.ErrorIs(t, f.UpdatePartitions(t.Context(), f.rides, partitions(2)), catalog.ErrNotFound)
}

func TestAWrongSecretDoesNotRevealTheToken(t *testing.T) {
	f := newFixture(t, 0)
	f.failRequests(func(request) string { return "InvalidSignatureException" })
	_, err := f.Table(t.Context(), f.rides.Name)
	require.True(t, fault.IsPermanent(err))
	require.NotContains(t, err.Error(), sessionToken)
}

func TestAWrongClockIsPassing(t *testing.T) {
	c := connect(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"__type":"InvalidSignatureException","message":"Signature expired: too early"}`, http.StatusBadRequest)
	})), "")
	_, err := c.Database(t.Context(), "db")
	require.ErrorContains(t, err, "check the clock")
	require.False(t, fault.IsPermanent(err))
}

func TestAnExistingDatabaseNeedsNoRightToCreateOne(t *testing.T) {
	f := newFixture(t, 0)
	f.failRequests(func(r request) string {
		return map[string]string{"CreateDatabase": "AccessDeniedException"}[r.Operation]
	})
	require.NoError(t, f.CreateDatabase(t.Context(), catalog.Database{Name: "db"}))
	require.True(t, fault.IsPermanent(f.CreateDatabase(t.Context(), catalog.Database{Name: "other"})))
}

func TestASilentServerTimesOut(t *testing.T) {
	c := connect(t, serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})), "")
	c.timeout = 20 * time.Millisecond
	_, err := c.Database(t.Context(), "db")
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.False(t, fault.IsPermanent(err))
}

func TestAServerThatIsNotGlue(t *testing.T) {
	c := connect(t, serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"NextToken":"same"}`)
	})), "")
	rides := &catalog.Table{Name: catalog.Name{Database: "db", Table: "rides"}}
	_, err := c.Database(t.Context(), "db")
	require.ErrorContains(t, err, "the answer is empty")
	_, err = c.Table(t.Context(), rides.Name)
	require.ErrorContains(t, err, "the answer is empty")
	_, err = c.Partitions(t.Context(), rides)
	require.ErrorContains(t, err, "does not advance")
}
