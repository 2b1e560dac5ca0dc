package policy

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
	"github.com/extensionsettings/extension-settings/internal/mcp/schema"
	"github.com/extensionsettings/extension-settings/internal/workspace"
)

// This file describes which arguments a rule accepts, and why a call's arguments were
// not accepted. With limits set, a function looks at the NAME!=GLOB conditions, and
// otherwise at the NAME=GLOB conditions.

// accepted describes the arguments that the conditions accept, so that the model's next
// call can succeed.
func (cs conditions) accepted(limits bool, op operation, ws *workspace.Workspace) []string {
	var list []string
	for _, c := range cs {
		if c.hint != "" || c.negated != limits {
			continue
		}
		if !c.glob.isAnchored() || c.glob.url != nil {
			list = append(list, c.name()+"="+c.glob.text)
			continue
		}
		full := filepath.FromSlash(path.Clean(absolute(c.glob.path, ws)))
		folder, all := strings.CutSuffix(strings.TrimRight(full, "*"), string(filepath.Separator))
		text := "absolute paths that match " + full
		if all && !names.HasWildcard(folder) {
			text = "absolute paths under " + folder
		}
		if given := c.declaredIn(op.tool); len(given) > 0 {
			text += " (in " + strings.Join(given, " and ") + ")"
		}
		list = append(list, text)
	}
	return list
}

// declaredIn returns the tool's arguments that the condition is about.
func (c condition) declaredIn(tool names.Tool) []string {
	var found []string
	for name, shape := range schema.ShapeOf(tool.Schema).Declared() {
		if c.selects(name) && len(shape.Names()) == 0 {
			found = append(found, name)
		}
	}
	return found
}

// whyUnsatisfied says why the call's arguments do not satisfy the conditions. It names
// arguments and never their values, which may be secret.
func (cs conditions) whyUnsatisfied(limits bool, op operation) string {
	var reasons []string
	for _, c := range cs {
		name := strconv.Quote(c.name())
		switch {
		case c.hint != "" || c.negated != limits:
		case op.tool.Schema != nil && !c.isDeclaredBy(op.tool):
			reasons = names.AppendNew(reasons, "the tool has no argument "+name)
		case op.arguments == nil:
			reasons = names.AppendNew(reasons, noArguments)
		case !op.arguments.allMatch(c, op.tool):
			reasons = names.AppendNew(reasons, op.arguments.firstMismatch(c, op.tool))
		}
	}
	return strings.Join(reasons, ", and ")
}

func (a *arguments) firstMismatch(c condition, tool names.Tool) string {
	for _, arg := range a.read(tool) {
		for _, v := range arg.values {
			switch {
			case v.origin == absent && slices.Equal(c.names, []string{arg.name}):
				return fmt.Sprintf("an item has no %.64q", arg.name)
			case !c.maySelect(arg.name) || v.origin >= derived || a.files.matchesExactly(c.glob, arg, v, mayMove(tool)):
			case v.origin == byDefault:
				return fmt.Sprintf("%.64q is missing", arg.name)
			case c.glob.isAnchored() && a.files.pathGlob(c.glob).untrustedLink:
				return c.glob.text + " leads through a link in a project that is not trusted"
			case c.glob.isAnchored() && c.glob.url == nil && !filepath.IsAbs(a.files.workspace.Env.ExpandHome(v.text)):
				return fmt.Sprintf("%.64q is not an absolute path", arg.name)
			default:
				return fmt.Sprintf("%.64q does not match %s", arg.name, c.glob.text)
			}
		}
	}
	return strconv.Quote(c.name()) + " is missing"
}
