package config

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/jsonfile"
	"github.com/extensionsettings/extension-settings/internal/mcp/policy"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// Claude Code keeps every project's history in the file with its servers. Up to
// this size all of it is checked. Beyond, that would be most of the time that
// Pi waits for us, so only the parts that are used are.
const claudeCheckedInFull = 64 << 10

// excerptClaude returns the user's "mcpServers", and under "project" what
// Claude Code keeps for this one.
func excerptClaude(text textfile.Text, project string) (string, error) {
	root := gjson.Parse(text.Content)
	if len(text.Content) <= claudeCheckedInFull || !strings.HasSuffix(strings.TrimSpace(text.Content), "}") {
		document, err := jsonfile.Parse(text.Path, []byte(text.Content))
		if err != nil {
			return "", err
		}
		root = document.Root().Result
	}
	resolved, _ := filepath.EvalSymlinks(project)
	spellings := []string{project, resolved, filepath.ToSlash(project)}
	var e excerpt
	keep := func(key string, value gjson.Result) {
		e.add(1+strings.Count(text.Content[:value.Index], "\n"), key, value.Raw)
	}
	for key, value := range root.ForEach {
		switch key.Str {
		case "mcpServers":
			keep(key.Str, value)
		case "projects":
			for folder, state := range value.ForEach {
				if folder.Str != "" && slices.Contains(spellings, folder.Str) {
					keep("project", state)
				}
			}
		}
	}
	return e.String(), nil
}

func (f *file) readClaudeProject(r *reader) {
	for _, v := range members(f.root.Get("project")) {
		switch v.Key {
		case "mcpServers":
			f.local = r.object(v)
		case "disabledMcpServers", "disabledMcpjsonServers":
			f.off = append(f.off, r.rules(v, policy.Deny)...)
		}
	}
}
