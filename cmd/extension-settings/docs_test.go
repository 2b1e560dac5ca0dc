//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w+)(?: title=\"~/([^\"]+)\")?\n(.*?)^```$")
	shellPrompt = regexp.MustCompile(`(?m)^\$ `)
)

// TestTheManualsExamples follows each page as a new user in ~/project would. It
// saves each block that has a title, and runs each console block and Go program.
func TestTheManualsExamples(t *testing.T) {
	for _, page := range manual(t) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			home := testbed.NewHome(t)
			home.Env = append(home.Env, "GORACE="+os.Getenv("GORACE"))
			for _, block := range fencedBlock.FindAllStringSubmatch(home.Read(page), -1) {
				if language, file, text := block[1], block[2], block[3]; file != "" {
					home.Write(file, text)
				} else if language == "console" {
					replay(t, home, text)
				} else if strings.HasPrefix(text, "package main") {
					runInAnotherModule(t, text)
				}
			}
		})
	}
}

func replay(t *testing.T, home *testbed.Home, session string) {
	t.Helper()
	for _, step := range shellPrompt.Split(session, -1)[1:] {
		command, want, _ := strings.Cut(step, "\n")
		got := home.Try(home.Command("sh", "-c", "exec 2>&1; "+command)).Stdout
		if diff := cmp.Diff(want, strings.ReplaceAll(got, home.Dir, "~")); diff != "" {
			t.Errorf("$ %s (-page +actual):\n%s", command, diff)
		}
	}
}

var promisedOutput = regexp.MustCompile(`// Prints: (.*\n)`)

func runInAnotherModule(t *testing.T, program string) {
	t.Helper()
	home := testbed.NewHome(t)
	home.Write("project/main.go", program)
	home.Write("project/go.mod", "module example.com/reader\n\ngo 1.26.0\n")
	home.Write("project/go.work", fmt.Sprintf("go 1.26.0\n\nuse .\nuse %q\n", testbed.Root()))
	build := home.Command("go", "build", "-o", "reader")
	build.Env = os.Environ() // Go's caches are in the real home.
	home.Must(build)
	output := home.Must(home.Command("./reader"))
	promise := promisedOutput.FindStringSubmatch(program)
	if promise == nil || !strings.HasPrefix(output, promise[1]) {
		t.Errorf("the program printed %q, and the page says %q", output, promise)
	}
}

var (
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func TestTheManualsLinks(t *testing.T) {
	for _, page := range manual(t) {
		text, _ := os.ReadFile(page)
		for _, match := range link.FindAllStringSubmatch(fencedBlock.ReplaceAllString(string(text), ""), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			_, err := os.Stat(target)
			if err != nil || match[2] != "" && !slices.Contains(anchors(target), match[2]) {
				t.Errorf("%s: the link %s leads nowhere", page, match[0])
			}
		}
	}
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page string) (names []string) {
	text, _ := os.ReadFile(page)
	for _, match := range heading.FindAllStringSubmatch(string(text), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func manual(t *testing.T) (pages []string) {
	t.Helper()
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		found, err := filepath.Glob(filepath.Join(testbed.Root(), pattern))
		if err != nil || len(found) == 0 {
			t.Fatalf("no page matches %s: %v", pattern, err)
		}
		pages = append(pages, found...)
	}
	return pages
}
