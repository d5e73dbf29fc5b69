package txn

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/hudiconnect/hudi-connect/plugins/internal/fault"
	"github.com/hudiconnect/hudi-connect/plugins/internal/storage"
	"github.com/hudiconnect/hudi-connect/plugins/internal/table/timeline"
)

// recovery is what the holder of the lock sees of earlier writers at one moment.
type recovery struct {
	*Lock
	properties timeline.Properties
	timeline   *timeline.Timeline
	// temporary is a listing of the folder that has markers, parts and staged files.
	temporary  []storage.Entry
	heartbeats heartbeats
}

// survey looks at the table, and brings the lock's state up to date. It goes on from a result of listTraces, unless that is nil.
func (l *Lock) survey(ctx context.Context, r *recovery) (_ *recovery, err error) {
	if r == nil {
		if r, err = l.listTraces(ctx); err != nil {
			return nil, err
		}
	}
	// The timeline is listed last. A write is on it before it has markers, so no live write's markers can look left over.
	if latest, _ := l.table.known(); l.open && maps.Equal(latest.Timeline.Properties, r.properties) {
		r.timeline, err = l.refresh(ctx, latest.Timeline)
	} else {
		r.timeline, l.Metadata, err = l.table.listTimelines(ctx, r.properties, l.continueStreak(ctx, r.properties))
	}
	if err != nil {
		return nil, err
	}
	return r, r.interpret(ctx)
}

// listTraces is the first half of a survey. It reads the properties, and lists the temporary files and heartbeats.
func (l *Lock) listTraces(ctx context.Context) (*recovery, error) {
	t, r := l.table, &recovery{Lock: l}
	return r, storage.Together(
		func() (err error) { r.properties, l.exists, err = t.gate.Properties(ctx); return err },
		func() (err error) { r.temporary, err = t.store.List(ctx, tempFolder); return err },
		func() (err error) { r.heartbeats, err = t.listHeartbeats(ctx); return err },
	)
}

// interpret works out the table's state, and who is at work on it, from the listings.
func (r *recovery) interpret(ctx context.Context) (err error) {
	t := r.table
	if !r.exists && len(r.timeline.Instants) > 0 {
		return fault.Permanentf("%s has a timeline and no hoodie.properties; restore that file", t.store.URI(""))
	}
	err = storage.Together(
		func() error { return r.findNewHeartbeats(ctx) },
		func() error { return r.loadDecidedState(ctx) },
	)
	if err != nil {
		return err
	}
	if r.Metadata != nil && t.trustsIndex() {
		r.State = r.State.WithIndex(r.Metadata.Listings)
	}

	r.concurrent, r.exclusiveWanted = nil, false
	for _, i := range r.timeline.Pending() {
		if i.Writes() && !i.Clusters() && r.heartbeats.worksUnlocked(i.Time) {
			r.concurrent = append(r.concurrent, i.Time)
		}
	}
	for name := range r.heartbeats {
		if strings.HasPrefix(name, exclusivePrefix) && r.heartbeats.worksUnlocked(name) {
			r.exclusiveWanted = true
		}
	}
	if r.foreign, err = r.liveForeign(ctx); len(r.foreign) > 0 {
		t.foreignSeen.Store(t.Clock.Now().UnixMilli())
	}
	return err
}

// findNewHeartbeats lists the heartbeats again if a write may have begun, without the lock, since they were listed.
func (r *recovery) findNewHeartbeats(ctx context.Context) error {
	unexplained := func(i timeline.Instant) bool { return i.Upserts() && r.heartbeats[i.Time].kind == noHeartbeat }
	if r.table.Shared || !slices.ContainsFunc(r.timeline.Pending(), unexplained) {
		return nil
	}
	later, err := r.table.listHeartbeats(ctx)
	maps.Copy(r.heartbeats, later)
	return err
}
