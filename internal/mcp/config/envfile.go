package config

import (
	"fmt"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/problem"
	"github.com/extensionsettings/extension-settings/internal/textfile"
)

// envFile returns the variables in the entry's dotenv file.
func (r *resolver) envFile() (env []string) {
	c := &r.server.connection
	if c.EnvFile == "" {
		return nil
	}
	path := fromFolder(c.ws.Project, r.required(r.env().ExpandHome(c.EnvFile), `"envFile"`))
	if r.isForeign(c.EnvFile) {
		r.refuseForeign(`its "envFile" is ` + path)
		return nil
	}
	text, err := textfile.File{Path: path}.Read()
	if err != nil || !text.Exists {
		r.fail(fmt.Sprintf(`the "envFile", %s, is missing or cannot be read`, path), "make it a file of NAME=value lines")
	}
	variables, badLine := parseEnvFile(text.Content)
	if badLine > 0 { // The line is not quoted, since it may hold a secret.
		r.errors = append(r.errors, problem.Problem{
			File: path, Line: badLine,
			Message: fmt.Sprintf(`server %q: this line of its "envFile" is not NAME=value`, r.server.Name),
			Next:    "correct it, and close any quote",
		})
	}
	for _, v := range variables {
		r.secrets.addNamed(v.Name, v.Value)
		env = append(env, v.Name+"="+v.Value)
	}
	return env
}

// parseEnvFile reads NAME=value lines, or returns the number of the first that
// is not one. As in Node and VS Code nothing expands, so a password may hold a $.
// The dotenv libraries for Go all expand it.
func parseEnvFile(text string) (variables []pair, badLine int) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for rest := text; rest != ""; {
		start := len(text) - len(rest)
		line, next, _ := strings.Cut(rest, "\n")
		if trimmed := strings.TrimSpace(line); trimmed == "" || trimmed[0] == '#' {
			rest = next
			continue
		}
		separator := strings.IndexAny(line, "=:")
		name := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line[:max(separator, 0)]), "export "))
		value, after, closed := cutEnvValue(rest[separator+1:])
		if name == "" || strings.ContainsAny(name, " \t\"'") || !closed {
			return nil, 1 + strings.Count(text[:start], "\n")
		}
		variables = append(variables, pair{name, value})
		rest = after
	}
	return variables, 0
}

// cutEnvValue returns the value that text starts with, and the lines after it.
// A value in quotes may have several lines.
func cutEnvValue(text string) (value, rest string, ok bool) {
	quoted := strings.TrimLeft(text, " \t")
	if quoted == "" || quoted[0] != '"' && quoted[0] != '\'' {
		value, rest, _ = strings.Cut(text, "\n")
		value, _, _ = strings.Cut(value, " #")
		value, _, _ = strings.Cut(value, "\t#")
		return strings.TrimSpace(value), rest, true
	}
	quote := quoted[0]
	end := 1
	for end < len(quoted) && quoted[end] != quote {
		if quote == '"' && quoted[end] == '\\' {
			end++
		}
		end++
	}
	if end >= len(quoted) {
		return "", "", false
	}
	value = quoted[1:end]
	if quote == '"' {
		value = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\"`, `"`, `\\`, `\`, `\$`, "$").Replace(value)
	}
	comment, rest, _ := strings.Cut(quoted[end+1:], "\n")
	comment = strings.TrimSpace(comment)
	return value, rest, comment == "" || comment[0] == '#'
}
