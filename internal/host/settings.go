package host

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/extensionsettings/extension-settings/internal/builtin"
	"github.com/extensionsettings/extension-settings/internal/jsonrpc"
	"github.com/extensionsettings/extension-settings/internal/printable"
	"github.com/extensionsettings/extension-settings/internal/settingscheck"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
)

// registrationEvent is what extensions emit to publish their definitions.
const registrationEvent = "pi-extension-settings:register"

// The settingsPart keeps registrations, and answers the slash commands where
// there is no terminal for the menu.
type settingsPart struct{ host *Host }

func (p *settingsPart) plan(context.Context) any { return struct{}{} }

func (p *settingsPart) attach(s *session) {
	s.calls["settings/register"] = jsonrpc.Handle(func(_ context.Context, payloads []json.RawMessage) (any, error) {
		return nil, p.register(s, payloads)
	})
	s.calls["settings/list"] = jsonrpc.Handle(p.list)
}

func (p *settingsPart) close() {}

func (p *settingsPart) register(s *session, payloads []json.RawMessage) error {
	definitions, err := builtin.Registry(p.host.ws)
	if err != nil {
		return err
	}
	var extensions []registry.Extension
	for _, payload := range payloads {
		extension, problems, err := registry.Parse(registrationEvent, payload)
		s.warn(problems...)
		if err != nil {
			s.tell(levelWarning, err.Error())
		} else if !definitions.Builtin(extension.Name) {
			extensions = append(extensions, extension)
		}
	}
	return definitions.Register(extensions...)
}

type listParams struct {
	Scope settingsstore.Scope `json:"scope"`
}

func (p *settingsPart) list(_ context.Context, params listParams) (string, error) {
	definitions, err := builtin.Registry(p.host.ws)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	line := func(format string, args ...any) {
		text.WriteString(printable.Line(fmt.Sprintf(format, args...)) + "\n")
	}
	snapshot := definitions.Read()
	for _, malformed := range settingscheck.Malformed(snapshot) {
		line("%v", malformed)
	}
	for _, setting := range snapshot.Settings(snapshot.Extensions()...) {
		if value, ok := setting.InForce(); ok {
			line("%s = %q (%s)", setting.Key, value.Text, value.Origin)
		}
	}
	line("To change one: extension-settings set EXT ID VALUE --%s", params.Scope)
	return strings.TrimSpace(text.String()), nil
}
