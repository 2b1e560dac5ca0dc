package config_test

import (
	"github.com/extensionsettings/extension-settings/internal/mcp/client"
	"github.com/extensionsettings/extension-settings/internal/mcp/config"
)

func init() { config.RunShell = client.RunShell }
