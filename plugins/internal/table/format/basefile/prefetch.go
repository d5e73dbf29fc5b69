package basefile

// Prefetch has remote storage fetch the start of the file's rows, for a caller that will read them all and has to wait until then.
// It is only a head start, so any error is left for those reads to meet.
func (f *File) Prefetch() {
	if f.source != nil {
		_, _ = f.source.File.ReadAt(make([]byte, 1), int64(len(magic)))
	}
}
