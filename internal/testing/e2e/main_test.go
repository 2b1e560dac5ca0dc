//go:build e2e

package e2e

import (
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

type object = map[string]any
