package textfile_test

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/extensionsettings/extension-settings/internal/testing/assert"

	"github.com/extensionsettings/extension-settings/internal/textfile"
)

const writerVariable = "TEXTFILE_TEST_WRITER"

func TestMain(m *testing.M) {
	if path := os.Getenv(writerVariable); path != "" {
		writeForever(textfile.File{Path: path})
	}
	m.Run()
}

const pageSize = 256 << 10

func writeForever(f textfile.File) {
	for i := 0; ; i++ {
		if err := f.Write(strings.Repeat(string(rune('a'+i%26)), pageSize)); err != nil {
			panic(err)
		}
		fmt.Println()
	}
}

var errUnfinished = errors.New("no full stop")

// sentence accepts blank text, or text that is complete.
func sentence(text textfile.Text) (string, error) {
	if text.Content != "" && !strings.HasSuffix(text.Content, ".") {
		return "", errUnfinished
	}
	return text.Content, nil
}

func addOurs(content string) (string, error) { return content + "Ours.", nil }

func TestAKilledWriterLeavesAWholeFile(t *testing.T) {
	f := fileWith(t, strings.Repeat("z", pageSize))
	for round := range 25 {
		writer := exec.Command(os.Args[0])
		writer.Env = append(os.Environ(), writerVariable+"="+f.Path)
		progress, err := writer.StdoutPipe()
		assert.NoError(t, err)
		assert.NoError(t, writer.Start())
		_, err = bufio.NewReader(progress).ReadString('\n')
		assert.NoError(t, err)
		for range round { // Reading takes time, so each kill falls at another moment.
			wantOneLetter(t, f)
		}
		assert.NoError(t, writer.Process.Kill())
		_ = writer.Wait()
		wantOneLetter(t, f)
	}
	assert.NoError(t, f.Write("done"))
	wantAlone(t, f.Path)
}

func wantOneLetter(t *testing.T, f textfile.File) {
	t.Helper()
	text, err := f.Read()
	assert.NoError(t, err)
	if len(text.Content) != pageSize || strings.Count(text.Content, text.Content[:1]) != pageSize {
		t.Fatalf("the file is damaged: %d bytes", len(text.Content))
	}
}

func TestAFileInTheMiddleOfAnotherProgramsWriteIsAwaited(t *testing.T) {
	for _, unfinished := range []string{"", "The"} {
		synctest.Test(t, func(t *testing.T) {
			f := fileWith(t, unfinished)
			time.AfterFunc(200*time.Millisecond, func() { _ = os.WriteFile(f.Path, []byte("Theirs."), 0o644) })
			assert.NoError(t, textfile.Update(f, sentence, addOurs))
			wantContent(t, f.Path, "Theirs.Ours.")
		})
	}
}

func TestAReadAwaitsATruncatedFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fileWith(t, "")
		time.AfterFunc(100*time.Millisecond, func() { _ = os.WriteFile(f.Path, []byte("Theirs."), 0o644) })
		if text, err := f.Read(); err != nil || text.Content != "Theirs." {
			t.Errorf("got %q, %v", text.Content, err)
		}
	})
}

func TestAStillFileIsBelieved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		blank := fileWith(t, "")
		malformed := fileWith(t, "The")
		assert.NoError(t, textfile.Update(blank, sentence, addOurs))
		wantContent(t, blank.Path, "Ours.")
		if err := textfile.Update(malformed, sentence, addOurs); !errors.Is(err, errUnfinished) {
			t.Errorf("got %v", err)
		}
		wantContent(t, malformed.Path, "The")
	})
}

func TestAChangeBeforeTheRenameStartsOver(t *testing.T) {
	f := fileWith(t, "Before.")
	assert.NoError(t, textfile.Update(f, sentence, func(content string) (string, error) {
		if content == "Before." {
			assert.NoError(t, os.WriteFile(f.Path, []byte("Theirs."), 0o644))
		}
		return addOurs(content)
	}))
	wantContent(t, f.Path, "Theirs.Ours.")
	wantAlone(t, f.Path)
}

func TestALockThatIsNeverReleasedEndsInAProblem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fileWith(t, "Before.")
		assert.NoError(t, textfile.Update(f, sentence, func(content string) (string, error) {
			wantProblem(t, f.Write("nested"), "kept busy")
			return content, nil
		}))
	})
}

func TestUnchangedTextTouchesNothing(t *testing.T) {
	f := fileWith(t, "\xef\xbb\xbfsame")
	assert.NoError(t, f.Write("same"))
	wantContent(t, f.Path, "\xef\xbb\xbfsame")
}

func TestMissingFoldersAreMade(t *testing.T) {
	f := textfile.File{Path: filepath.Join(t.TempDir(), "a", "b", "file.txt")}
	assert.NoError(t, f.Write("new"))
	wantContent(t, f.Path, "new")
	wantAlone(t, f.Path)
}
