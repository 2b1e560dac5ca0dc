package policy

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/extensionsettings/extension-settings/internal/mcp/names"
)

// A resource can be read in two ways: by its own tool, get_NAME, and by its URI,
// with read_mcp_resource. This file makes a restriction on either hold for both.

// outcomeOfResources returns what the resource's other name adds to the decision.
func (p *Policy) outcomeOfResources(op operation, call Call) outcome {
	o := outcome{action: Allow}
	if op.tool.Resource != "" {
		reader := op
		reader.tool = names.Tool{Server: op.tool.Server, Name: ReadResource, Hints: op.tool.Hints, Schema: op.tool.Schema}
		o = p.outcome(reader).only(func(rule activeRule) bool { return rule.conditions.onArguments() })
	}
	for _, resource := range call.Resources {
		o = stricter(o, p.outcomeOfResource(op, resource))
	}
	if !call.ResourcesUnknown {
		return o
	}
	uri := gjson.GetBytes(call.Arguments, "uri").Str
	for _, name := range p.restrictedResourceNames(op.tool.Server) {
		suspect := p.outcomeOfResource(op, names.Tool{Server: op.tool.Server, Name: name, Resource: uri, Hints: op.tool.Hints})
		for i := range suspect.active {
			if suspect.active[i].outcome().action != Allow {
				suspect.active[i].match = unknown("which resource has this URI is not known here")
			}
		}
		o = stricter(o, suspect.only(func(activeRule) bool { return true }))
	}
	return o
}

func (p *Policy) outcomeOfResource(op operation, resource names.Tool) outcome {
	o := p.outcome(p.resolve(Call{Tool: resource, External: op.external, OwnSwitches: op.ownSwitches}))
	if o.action == Deny && !op.external {
		return o
	}
	// A rule that also names the tool that was called has been weighed already.
	called := spell(op, p.configuration.Spellings)
	return o.only(func(rule activeRule) bool { return !called.mayBeNamedBy(rule.pattern) })
}

// restrictedResourceNames returns a name of the form get_NAME for each deny or ask that could be about a resource.
func (p *Policy) restrictedResourceNames(server string) []string {
	patterns := p.patterns()
	for _, r := range p.restrictionsOn(server, false) {
		patterns = slices.Concat(patterns, r.index().patterns)
	}
	var found []string
	for _, rule := range patterns {
		if rule.Action == Allow {
			continue
		}
		_, tool := p.configuration.Spellings.Owner(rule.cleaned)
		if tool == "" {
			tool = rule.cleaned[strings.IndexByte(rule.cleaned, ':')+1:]
		}
		// pi-mcp-adapter calls a resource's tool read_NAME.
		for _, start := range []string{"get_", "read_", "*"} {
			if rest, ok := strings.CutPrefix(tool, start); ok {
				found = names.AppendNew(found, "get_"+strings.NewReplacer("*", "", "?", "x").Replace(rest))
			}
		}
	}
	return found
}
