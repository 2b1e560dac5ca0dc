package textfile

import (
	"errors"
	"io"
	"strings"
)

// A snapshot is the outcome of one attempt to read a file.
type snapshot struct {
	file  File
	stamp stamp
	// reliable says that any later change to the file will change its stamp.
	reliable bool
	data     string
	err      error
}

func (f File) snapshot() snapshot {
	s := snapshot{file: f}
	// The stamp comes first: a write during the read then makes it outdated.
	s.stamp, s.err = stat(f.Path)
	if s.err != nil {
		s.err = f.failed("cannot be read", s.err)
		return s
	}
	reliable := s.stamp.reliable()
	if s.stamp.exists {
		s.data, s.err = f.readBytes(s.stamp)
	}
	s.reliable = reliable && s.err == nil
	return s
}

func (f File) readBytes(st stamp) (string, error) {
	if !st.regular {
		return "", f.problem("is not a regular file", "move it away")
	}
	if st.size > MaxSize {
		return "", f.tooLarge()
	}
	if f.Project != "" {
		if _, err := f.target(); err != nil {
			return "", err
		}
	}
	var data strings.Builder
	data.Grow(int(st.size))
	if err := f.copyTo(&data, st); err != nil {
		return "", f.failed("cannot be read", err)
	}
	if data.Len() > MaxSize {
		return "", f.tooLarge()
	}
	return data.String(), nil
}

func (f File) copyTo(w io.Writer, st stamp) error {
	opened, err := openToRead(f.Path)
	if err != nil {
		return err
	}
	defer opened.Close()
	_, err = io.CopyBuffer(w, io.LimitReader(opened, MaxSize+1), make([]byte, min(st.size+512, 64<<10)))
	return err
}

// sameContent reports whether two reads came to the same result.
func (s snapshot) sameContent(other snapshot) bool {
	return s.stamp.exists == other.stamp.exists && errors.Is(s.err, other.err) && s.data == other.data
}

// stampChanged reports whether the file's stamp is no longer the snapshot's.
func (s *snapshot) stampChanged() bool {
	now, err := stat(s.file.Path)
	return err != nil || now != s.stamp
}

// outdated reports whether the file has changed since the snapshot. Where an equal stamp
// does not prove that it has not, the content is compared.
func (s snapshot) outdated() bool {
	if s.stampChanged() {
		return true
	}
	if s.reliable {
		return false
	}
	unseen := comparingWriter(s.data)
	err := s.file.copyTo(&unseen, s.stamp)
	return err != nil || unseen != ""
}

// A comparingWriter holds the text that it still expects, and fails a write that
// differs. It compares a file with a snapshot without keeping a second copy.
type comparingWriter string

func (e *comparingWriter) Write(p []byte) (int, error) {
	if len(p) > len(*e) || string(p) != string((*e)[:len(p)]) {
		return 0, io.ErrShortWrite
	}
	*e = (*e)[len(p):]
	return len(p), nil
}
