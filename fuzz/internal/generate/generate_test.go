package generate

import (
	"flag"
	"testing"

	"pgregory.net/rapid"

	"github.com/upsim/upsim/scenarios"
	"github.com/upsim/upsim/scenarios/updaters"
)

var runs = flag.Int("runs", 20, "how many scenarios of each kind to run")

func raisesNoAlarm(t *testing.T, draw func(*rapid.T) *scenarios.Scenario) {
	t.Parallel()
	alarms := 0
	for seed := 0; seed < *runs && alarms < 3; seed++ {
		scenario := rapid.Custom(draw).Example(seed)
		result, err := scenarios.Run(scenario, scenarios.Options{Updaters: updaters.All()})
		if err == nil && result.Verdict == scenarios.Passed {
			continue
		}
		alarms++
		file, _ := scenario.Marshal() // it is only for the message
		if err != nil {
			t.Errorf("seed %d: %v\n%s", seed, err, file)
		} else {
			t.Errorf("seed %d: %s: %v %s\n%s", seed, result.Verdict, result.Surprises, result.Reason, file)
		}
	}
}

func TestNodeUpgradesRaiseNoAlarm(t *testing.T) {
	for _, strategy := range Strategies {
		t.Run(string(strategy), func(t *testing.T) {
			raisesNoAlarm(t, func(t *rapid.T) *scenarios.Scenario { return NodeUpgrade(t, strategy) })
		})
	}
}

func TestToolUpgradesRaiseNoAlarm(t *testing.T) { raisesNoAlarm(t, ToolUpgrade) }
