package pi

import "strings"

// Args are the flags of Pi's command line that bear on this product. An
// extension needs them while Pi loads, before Pi will tell it any flag's value.
type Args struct {
	Approval     Approval
	MCPConfig    string
	NoMCP        bool
	NoExtensions bool     // Pi loads only Extensions
	Extensions   []string // the values of -e
	NoSession    bool
	ExcludeTools []string
}

// ParseArgs reads Pi's arguments, less the program's name.
func ParseArgs(args []string) Args {
	var parsed Args
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		value := func() string {
			if i++; i < len(args) {
				return args[i]
			}
			return ""
		}
		switch args[i] {
		case "--approve", "-a":
			parsed.Approval = Approved
		case "--no-approve", "-na":
			parsed.Approval = NotApproved
		case "--no-mcp":
			parsed.NoMCP = true
		case "--no-extensions", "-ne":
			parsed.NoExtensions = true
		case "--extension", "-e":
			parsed.Extensions = append(parsed.Extensions, value())
		case "--no-session":
			parsed.NoSession = true
		case "--exclude-tools", "-xt":
			parsed.ExcludeTools = strings.FieldsFunc(value(), func(r rune) bool { return r == ',' || r == ' ' })
		case "--mcp-config":
			parsed.MCPConfig = value()
		default:
			if path, ok := strings.CutPrefix(args[i], "--mcp-config="); ok {
				parsed.MCPConfig = path
			}
		}
	}
	return parsed
}
