package storage

import "context"

// Mark is the point that a listing of a folder has reached among the changes to it. The zero Mark is none.
type Mark struct{ Watch, Changes uint64 }

// Changes is what has become of a folder's files since an earlier listing.
type Changes struct {
	// Entries has the files that are new or have changed. If Whole is set, it is all that List would return.
	Entries []Entry
	Whole   bool
	Removed []string
	// Mark is for the next call.
	Mark Mark
}

// ListChanges is List for a caller that has kept an earlier result. It shows every change that List would.
// Only a store that is told of all changes to a folder can save anything, and any other lists all of it, by ListInParts.
func ListChanges(ctx context.Context, s Storage, dir string, since Mark, cuts ...string) (Changes, error) {
	if s, ok := s.(interface {
		ListChanges(ctx context.Context, dir string, since Mark) (Changes, error)
	}); ok {
		return s.ListChanges(ctx, dir, since)
	}
	entries, err := ListInParts(ctx, s, dir, cuts)
	return Changes{Entries: entries, Whole: true}, err
}
