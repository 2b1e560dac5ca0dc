package host

import "context"

type gatewayPart struct{ host *Host }

func (p *gatewayPart) plan(context.Context) any { return struct{}{} }

func (p *gatewayPart) attach(*session) {}

func (p *gatewayPart) close() {}
