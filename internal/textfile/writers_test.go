package textfile_test

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

func TestWritersWithAnyTemporaryFolderExcludeEachOtherAndNeverFailAReader(t *testing.T) {
	f := fileWith(t, strings.Repeat("z", pageSize))
	temporary := t.TempDir()
	var writers []*exec.Cmd
	for _, folder := range []string{temporary, filepath.Join(temporary, "missing")} {
		writer := exec.CommandContext(t.Context(), os.Args[0])
		writer.Env = append(os.Environ(), writerVariable+"="+f.Path, "TMP="+folder, "TEMP="+folder, "TMPDIR="+folder)
		progress, err := writer.StdoutPipe()
		assert.NoError(t, err)
		assert.NoError(t, writer.Start())
		t.Cleanup(func() { _ = writer.Wait() })
		_, err = bufio.NewReader(progress).ReadString('\n')
		assert.NoError(t, err)
		writers = append(writers, writer)
	}
	for range 300 {
		wantOneLetter(t, f)
	}
	for _, writer := range writers {
		assert.NoError(t, writer.Process.Kill())
		_ = writer.Wait() // It was killed.
	}
	assert.NoError(t, textfile.File{Path: f.Path}.Write("done"))
	wantAlone(t, f.Path)
	left, err := os.ReadDir(temporary)
	assert.NoError(t, err)
	assert.Equal(t, len(left), 0)
}
