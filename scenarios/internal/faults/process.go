package faults

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/upsim/upsim/scenarios/internal/duration"
)

// The faults inside a process.
var (
	StaleCache = define("stale-cache", record{
		fields: []string{"actor", "kind", "delay"}, needs: []string{"actor", "delay"}, traits: Blinds | Lags | OfProcess, inject: lagCache,
		reaches: func(f Fault, scope Scope) bool {
			return !scope.OfFields && (f.stalls() || slices.Contains(scope.Actors, f.Actor))
		},
	})
	Restart = define("restart", record{
		fields: []string{"actor"}, needs: []string{"actor"}, traits: Blinds | OfProcess | Momentary, inject: restart,
	})
)

func lagCache(t Targets, f Fault) (func(), error) {
	if err := t.checkProcess(f.Actor); err != nil {
		return nil, err
	}
	t.Cluster.StaleCache(f.Actor, f.Kind, time.Duration(f.Delay), cmp.Or(time.Duration(f.For), duration.EndOfTime))
	return func() {}, nil
}

func restart(t Targets, f Fault) (func(), error) {
	if err := t.checkProcess(f.Actor); err != nil {
		return nil, err
	}
	if p := t.Processes.Find(f.Actor); p != nil {
		p.Restart(time.Duration(f.For))
		return func() {}, nil
	}
	return func() {}, t.Cluster.Restart(f.Actor, time.Duration(f.For))
}

func (t Targets) checkProcess(name string) error {
	if names := append(t.Processes.Names(), t.Cluster.Components()...); !slices.Contains(names, name) {
		return fmt.Errorf("there is no component %s; there are: %s", name, strings.Join(names, ", "))
	}
	return nil
}
