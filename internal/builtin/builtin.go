// Package builtin adds the product's own settings to those that extensions
// register, so that every interface knows them before Pi has ever run.
package builtin

import (
	"github.com/extensionsettings/extension-settings/internal/bridge"
	"github.com/extensionsettings/extension-settings/internal/workspace"
	"github.com/extensionsettings/extension-settings/settingsstore"
	"github.com/extensionsettings/extension-settings/settingsstore/registry"
	"github.com/extensionsettings/extension-settings/subagents"
)

// Registry returns a workspace's settings, with every definition.
func Registry(ws *workspace.Workspace) (*registry.Registry, error) {
	options := settingsstore.Options{AgentDir: ws.Agent, ProjectDir: ws.Project, Approval: ws.Approval}
	store, err := settingsstore.Open(options)
	if err != nil {
		return nil, err
	}
	subagentSettings, err := subagents.OpenSettings(options)
	if err != nil {
		return nil, err
	}
	return registry.New(store, bridge.Switches(), subagentSettings.Describe()), nil
}
