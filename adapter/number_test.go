package adapter_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/extensionsettings/extension-settings/adapter"
	"github.com/extensionsettings/extension-settings/internal/settingsfile"
	"github.com/extensionsettings/extension-settings/internal/testing/assert"
)

type gauge struct {
	Count int
	Ratio float64
	Pause time.Duration
	Token string
}

func openGauge(t *testing.T) *adapter.Adapter[gauge] {
	t.Helper()
	opened, err := adapter.Open("gauge", func(g *gauge) []adapter.Setting {
		return []adapter.Setting{
			adapter.Int{ID: "count", Into: &g.Count},
			adapter.Float{ID: "ratio", Into: &g.Ratio},
			adapter.Duration{ID: "pause", Into: &g.Pause},
			adapter.String{ID: "token", Into: &g.Token, Secret: true},
		}
	}, adapter.Options{AgentDir: t.TempDir(), ProjectDir: t.TempDir()})
	assert.NoError(t, err)
	return opened
}

func TestSetTakesAnyNumberThatFits(t *testing.T) {
	type level uint8
	for _, c := range []struct {
		id    string
		value any
		want  gauge // The zero value means that the number is refused.
	}{
		{"ratio", 1, gauge{Ratio: 1}},
		{"ratio", float32(0.1), gauge{Ratio: 0.1}},
		{"count", 3.0, gauge{Count: 3}},
		{"count", int64(-4), gauge{Count: -4}},
		{"count", level(5), gauge{Count: 5}},
		{"count", 1.5, gauge{}},
		{"count", uint64(math.MaxUint64), gauge{}},
		{"count", math.NaN(), gauge{}},
		{"count", nil, gauge{}},
		{"count", time.Second, gauge{}},
		{"ratio", int64(1<<53 + 1), gauge{}},
		{"pause", 5, gauge{}},
	} {
		settings := openGauge(t)
		err := settings.Save(adapter.Global, adapter.Set(c.id, c.value))
		isRefused := err != nil
		if got := settings.Load().Values; got != c.want || isRefused != (c.want == gauge{}) {
			t.Errorf("Set(%q, %T(%[2]v)) gave %+v and %v", c.id, c.value, got, err)
		}
	}
}

func TestASecretStaysInThePrivateGlobalFile(t *testing.T) {
	settings := openGauge(t)
	if settings.Save(adapter.Project, adapter.Set("token", "s3cr3t")) == nil {
		t.Error("the project's file took a secret")
	}
	assert.NoError(t, settings.Save(adapter.Global, adapter.Set("count", 1)))
	assert.NoError(t, settings.Save(adapter.Global, adapter.Set("token", "s3cr3t")))
	assert.Equal(t, settingsfile.IsExposed(settings.Path(adapter.Global)), false)
	assert.Equal(t, settings.Load().Values.Token, "s3cr3t")
	encoded, err := json.Marshal(settings.Load())
	assert.NoError(t, err)
	assert.Equal(t, strings.Contains(string(encoded), "s3cr3t"), false)
}
