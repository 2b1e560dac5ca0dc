package host

import "context"

type permissionsPart struct{ host *Host }

func (p *permissionsPart) plan(context.Context) any { return struct{}{} }

func (p *permissionsPart) attach(*session) {}

func (p *permissionsPart) close() {}
