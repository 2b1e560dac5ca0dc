//go:build stress && linux

package stress

import (
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

type object = map[string]any
