// Command nodeupgrade fuzzes two node-upgrade Reconcilers. One has a bug that
// shows only after a restart; it prints the smallest scenario that shows it.
package main

import (
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/upsim/upsim/fuzz"
	"github.com/upsim/upsim/scenarios"
)

var (
	forgetful = upgrader(func(c client.Client, _ clock.Clock) reconcile.Reconciler { return &Forgetful{Client: c} })
	careful   = upgrader(func(c client.Client, now clock.Clock) reconcile.Reconciler { return &Careful{Client: c, Clock: now} })
)

func upgrader(build func(client.Client, clock.Clock) reconcile.Reconciler) scenarios.Options {
	return scenarios.Options{Controllers: []scenarios.Controller{{
		Name:          "node-upgrader",
		Watches:       []scenarios.Watch{{Object: &corev1.Node{}}},
		New:           build,
		ReplacesPools: true,
	}}}
}

// hunt returns the smallest failing variation of a scenario, or nil if all pass.
func hunt(base *scenarios.Scenario, options scenarios.Options, runs int) (*scenarios.Scenario, error) {
	variations := fuzz.Variations(base, options.Controllers...)
	for seed := range runs {
		scenario := variations.Example(seed)
		result, err := scenarios.Run(scenario, options)
		if err != nil {
			return nil, err
		}
		if !result.AsExpected {
			return fuzz.Shrink(scenario, options)
		}
	}
	return nil, nil
}

func main() {
	const runs = 100
	base := must(scenarios.Load("scenario.yaml"))
	for i, options := range []scenarios.Options{forgetful, careful} {
		name := []string{"Forgetful", "Careful"}[i]
		smallest := must(hunt(base, options, runs))
		if smallest == nil {
			fmt.Printf("%s passes %d runs.\n", name, runs)
			continue
		}
		failure := fuzz.Failures(smallest, must(scenarios.Run(smallest, options)))[0]
		fmt.Printf("%s breaks %s: %s %s\n\n%s\n", name, failure.Invariant, failure.Subject, failure.Message, must(smallest.Marshal()))
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
