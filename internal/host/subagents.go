package host

import "context"

type subagentsPart struct{ host *Host }

func (p *subagentsPart) plan(context.Context) any { return struct{}{} }

func (p *subagentsPart) attach(*session) {}

func (p *subagentsPart) close() {}
