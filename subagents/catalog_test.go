package subagents

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/extensionsettings/extension-settings/internal/testing/testbed"
)

const printCatalog = `
import { getSupportedThinkingLevels } from "@earendil-works/pi-ai";
import { getBuiltinModels, getBuiltinProviders } from "@earendil-works/pi-ai/providers/all";
const describe = (m) => ({ provider: m.provider, id: m.id, cost: m.cost.output, thinkingLevels: getSupportedThinkingLevels(m) });
console.log(JSON.stringify(getBuiltinProviders().map((provider) => getBuiltinModels(provider).map(describe))));
`

// TestExploreSavesAcrossPisCatalog takes each of Pi's models as the parent.
func TestExploreSavesAcrossPisCatalog(t *testing.T) {
	home := testbed.NewHome(t).WithNode()
	var providers [][]Model
	if err := json.Unmarshal([]byte(home.Must(home.Script(printCatalog))), &providers); err != nil {
		t.Fatal(err)
	}
	type graded struct {
		Model
		lineage string // the prefix and the family
		rank    int
	}
	profiles, parents, saved := Profiles(nil), 0, 0
	for _, models := range providers {
		known := make([]graded, len(models))
		for i, model := range models {
			family := familyName(model.ID, profiles)
			known[i].Model = model
			if name, ok := parseName(model.ID, family, profiles[family]); ok {
				known[i].lineage, known[i].rank = name.prefix+family, profiles[family].rank(profiles[family].Tiers[name.tier].grade())
			}
		}
		for _, parent := range known {
			route := mustRoute(t, parent.Model, models, exploreID)
			for _, agent := range []string{workerID, reviewerID, debugID} {
				mustRoute(t, parent.Model, models, agent)
			}
			couldSave := parent.lineage != "" && slices.ContainsFunc(known, func(other graded) bool {
				return other.lineage == parent.lineage && other.rank < parent.rank && 0 < other.Cost && other.Cost < parent.Cost
			})
			if route.Model.Cost > parent.Cost || couldSave && route.Model.Cost == parent.Cost {
				t.Errorf("under %s at $%g, explore gets %s at $%g", parent, parent.Cost, route.Model.ID, route.Model.Cost)
			}
			parents++
			if route.Model.Cost < parent.Cost {
				saved++
			}
		}
	}
	t.Logf("explore is cheaper under %d of %d parents", saved, parents)
	if saved < 100 {
		t.Error("hardly any model was routed")
	}
}

// mustRoute fails the test unless the agent gets a thinking level that its model has.
func mustRoute(t *testing.T, parent Model, models []Model, agent string) Route {
	t.Helper()
	route, err := Router{Parent: parent.String(), Thinking: High, Models: models}.Route(Agent{ID: agent}, Override{})
	if err != nil || !slices.Contains(route.Model.Levels, route.Thinking) {
		t.Fatalf("%s under %s: got %+v, %v", agent, parent, route, err)
	}
	return route
}
