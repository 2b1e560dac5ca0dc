package agentfile_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/agentfile"
	"github.com/extensionsettings/extension-settings/internal/pi"
	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

func parse(content string) (agentfile.Definition, error) {
	return agentfile.Parse(textfile.NewText("a.md", content))
}

// outline writes a value on one line, with each key's line after "@".
func outline(v agentfile.Value) string {
	var parts []string
	for _, member := range v.Members() {
		parts = append(parts, fmt.Sprintf("%s@%d=%s", member.Key, member.Line, outline(member)))
	}
	for _, item := range v.Items() {
		parts = append(parts, outline(item))
	}
	switch v.Kind {
	case agentfile.Map, agentfile.List:
		return "[" + strings.Join(parts, " ") + "]"
	case agentfile.String:
		return fmt.Sprintf("%q", v.Text)
	default:
		return "<" + v.Kind.String() + ">" + v.Text
	}
}

func TestParse(t *testing.T) {
	for name, tt := range map[string]struct{ content, front, body string }{
		"no front matter":            {"Just do it.\n---\nz: 1\n", "<nothing>", "Just do it.\n---\nz: 1"},
		"empty front matter":         {"---\n# none\n---\nGo.", "<nothing>", "Go."},
		"order and lines":            {"---\nz: 1\na:\n  y: true\n  b: x\nn:\n---\n\nGo.\n", `[z@2=<a number>1 a@3=[y@4=<a boolean>true b@5="x"] n@6=<null>]`, "Go."},
		"Windows":                    {"--- \r\na: x\r\n---\t\r\nOne\r\nTwo\r\n", `[a@2="x"]`, "One\nTwo"},
		"blank lines above":          {"\n\n---\na: x\n---", `[a@4="x"]`, ""},
		"a rule in the body":         {"---\na: x\n---\nOne\n---\nTwo", `[a@2="x"]`, "One\n---\nTwo"},
		"dashes in a value":          {"---\na: |\n  x\n  ---\n---\n", `[a@2="x\n---\n"]`, ""},
		"colons in flow":             {"---\na: {db:x: deny}\nb: [ext:a/b, ls]\n---\n", `[a@2=[db:x@2="deny"] b@3=["ext:a/b" "ls"]]`, ""},
		"unquoted stars":             {"---\np:\n  *: ask\n  *:wipe: deny\n  db:*: allow\n---\n", `[p@2=[*@3="ask" *:wipe@4="deny" db:*@5="allow"]]`, ""},
		"an alias":                   {"---\na: &no deny\nb: *no\n---\n", `[a@2="deny" b@3="deny"]`, ""},
		"quoted is a string":         {"---\na: \"true\"\nb: 'null'\n---\n", `[a@2="true" b@3="null"]`, ""},
		"starred tools":              {"---\ntools: * # all\ndeny-tools:\n  - *__wipe\n---\n", `[tools@2="*" deny-tools@3=["*__wipe"]]`, ""},
		"an alias beside a star":     {"---\na: &w write\ntools: *, x\ndeny-tools: *w\n---\n", `[a@2="write" tools@3="*, x" deny-tools@4="write"]`, ""},
		"a colon in a description":   {"---\ndescription: Use it: it's #1\npermission: {bash: deny}\n---\n", `[description@2="Use it: it's #1" permission@3=[bash@3="deny"]]`, ""},
		"a description that goes on": {"---\ndescription: \"Quick\" look\n  user: hi\ntools: *\n---\n", `[description@2="\"Quick\" look user: hi" tools@4="*"]`, ""},
		"stars within a text":        {"---\na: |\n  *note*: x\n---\n", `[a@2="*note*: x\n"]`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := parse(tt.content)
			if err != nil || outline(got.Front) != tt.front || got.Body != tt.body {
				t.Errorf("got %s, %q, %v; want %s, %q", outline(got.Front), got.Body, err, tt.front, tt.body)
			}
		})
	}
}

func TestParseRefuses(t *testing.T) {
	for _, tt := range []struct{ content, want string }{
		{"---\na: x\n", "a.md:1: the front matter never ends"},
		{"---\na: 1\nb: x: y\n---\n", "a.md:3: the front matter is not valid YAML"},
		{"---\ndescription: a: b\n  tools: read\n---\n", "a.md:2: the front matter is not valid YAML"},
		{"---\ndescription: a\n  permission:\n    bash: deny\n---\n", "a.md:3: the front matter is not valid YAML"},
		{"---\ndescription: a: b\nc: d: e\n---\n", "a.md:3: the front matter is not valid YAML"},
		{"# Title\n---\nmax_cost: 1\n---\n", `a.md:3: "max_cost" is not read`},
		{"---\na: 1\nb: [x\nc: 1\n---\n", "a.md:3: the front matter is not valid YAML"},
		{"---\np:\n\tx: 1\n---\n", "a.md:3: the front matter is not valid YAML"},
		{"---\na: 1\n...\nb: 2\n---\n", "not valid YAML"},
		{"---\n- a\n---\n", "a.md:2:1: the front matter is a list"},
		{"---\np:\n  a: 1\n  a: 2\n---\n", `a.md:4:3: the key "a" is repeated`},
		{"---\na: &a {x: 1}\nb:\n  <<: *a\n---\n", "a.md:4:3: merge keys"},
		{"---\na: " + strings.Repeat("[", 500_000) + "\n---\n", "not valid YAML"},
		{"---\n" + strings.Repeat("# x\n", 300_000) + "---\n", "limit of 1 MiB"},
	} {
		if _, err := parse(tt.content); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%.40q: got %v, want %s", tt.content, err, tt.want)
		}
	}
}

func folderOf(t *testing.T, names ...string) agentfile.Folder {
	t.Helper()
	folder := agentfile.Global(pi.Dirs{Agent: t.TempDir()})
	if err := os.Mkdir(folder.Path(), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		if err := os.WriteFile(filepath.Join(folder.Path(), name), []byte("\ufeff---\na: 1\n---\n"+name), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestFolderIgnoresCase(t *testing.T) {
	folder := folderOf(t, "Explore.md", "b.MD", "notes.txt", "._Explore.md")
	if ids, err := folder.IDs(); err != nil || !slices.Equal(ids, []string{"b", "explore"}) {
		t.Errorf("IDs() = %q, %v", ids, err)
	}
	if got, err := folder.Read("eXplore"); err != nil || got.Body != "Explore.md" {
		t.Errorf("Read(eXplore) = %+v, %v", got, err)
	}
	for _, name := range []string{"other", "../agents/b", ""} {
		if got, err := folder.Read(name); err != nil || got.Path != "" {
			t.Errorf("Read(%q) = %+v, %v; want none", name, got, err)
		}
	}
}

func TestTwoFilesForOneAgent(t *testing.T) {
	folder := folderOf(t, "A.md", "a.md")
	if entries, _ := os.ReadDir(folder.Path()); len(entries) < 2 {
		t.Skip("the file system ignores case")
	}
	if _, err := folder.Read("a"); err == nil || !strings.Contains(err.Error(), "A.md: a.md also defines") {
		t.Errorf("got %v", err)
	}
}

func TestMissingFolder(t *testing.T) {
	if ids, err := agentfile.Project(pi.Dirs{Project: t.TempDir()}).IDs(); err != nil || len(ids) > 0 {
		t.Errorf("IDs() = %q, %v", ids, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("---\na: &x [1, *x]\np:\n  *: deny\n---\nGo.")
	f.Add("---\ndescription: a: 'b\n  c\ntools: *\n---\n")
	f.Fuzz(func(t *testing.T, content string) {
		definition, err := parse(content)
		if p, ok := errors.AsType[problem.Problem](err); err != nil && (!ok || p.File != "a.md" || p.Next == "") {
			t.Fatalf("the error has no file or next step: %v", err)
		}
		for _, member := range definition.Front.Members() {
			if got := definition.Front.Get(member.Key); got != member {
				t.Errorf("Get(%q) = %+v, want %+v", member.Key, got, member)
			}
		}
	})
}

func TestNestedAliasesAreRefused(t *testing.T) {
	front := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		front += fmt.Sprintf("a%d: &a%[1]d {x: *a%d, y: *a%[2]d}\n", i, i-1)
	}
	for _, front := range []string{front, "permission: &p {mcp: *p}\n"} {
		_, err := agentfile.Parse(textfile.Text{Path: "a.md", Content: "---\n" + front + "---\n"})
		if err == nil || !strings.Contains(err.Error(), "aliases") {
			t.Errorf("got %v", err)
		}
	}
}
