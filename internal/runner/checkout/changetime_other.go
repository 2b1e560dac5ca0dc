//go:build !unix

package checkout

// changeTime returns 0, for "not known". A program can set the modification time
// back, so every file is read to see whether it has changed.
func changeTime(string) int64 { return 0 }
