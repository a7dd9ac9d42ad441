package main

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"os"
	"runtime/metrics"
	"time"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/fuzz"
	"github.com/upsim/upsim/internal/mutant"
	"github.com/upsim/upsim/scenarios"
)

// A run past these counts as a finding, as it does in a campaign.
const (
	mostTime   = 20 * time.Second
	mostMemory = 2 << 30
)

// reference is a run with no mutant.
type reference struct {
	Requests uint64
	Reached  map[int]bool
}

// outcome is what the runs made of one mutant.
type outcome struct {
	// Run is the first that found it, from 1, or zero.
	Run       int
	Invariant string
	// Changes is set if some request was other than in its reference.
	Changes bool
}

func (o outcome) String() string {
	if o.Run == 0 {
		return ""
	}
	return fmt.Sprintf(" in run %d, by %s", o.Run, o.Invariant)
}

// play runs a scenario, and hashes the requests if it is asked to.
func play(index int, hashes bool) (requests uint64, failure string) {
	defer time.AfterFunc(mostTime, func() { os.Exit(1) }).Stop()
	scenario, hash, options := fuzz.Scenarios().Example(index), fnv.New64a(), scenarios.Options{}
	if hashes {
		options.OnRequest = func(exchange kube.Exchange) {
			if actor := exchange.Event.Actor; actor == "cluster-version-operator" || actor == "node-pools" {
				_ = json.NewEncoder(hash).Encode(exchange.Object) // a hash takes all
				fmt.Fprint(hash, exchange.Event.At, exchange.Verb, exchange.Event.Key, string(exchange.Patch))
			}
		}
	}
	result, err := scenarios.Run(scenario, options)
	if err != nil {
		return 0, "error"
	}
	if failures := fuzz.Failures(scenario, result); len(failures) > 0 {
		failure = failures[0].Invariant
	} else if result.Verdict == scenarios.Inconclusive {
		failure = "an inconclusive run" // a campaign is not clean with one
	}
	return hash.Sum64(), failure
}

func references(first, runs int) (all []reference, err error) {
	for i := range runs {
		mutant.Reached = map[int]bool{}
		requests, failure := play(first+i, true)
		if failure != "" {
			return nil, fmt.Errorf("fuzz.Scenarios().Example(%d) breaks %s with no mutant", first+i, failure)
		}
		all = append(all, reference{requests, mutant.Reached})
	}
	return all, nil
}

// hunt leaves out the runs in which the mutant would change no value.
func hunt(number, first int, all []reference) (o outcome) {
	go func() {
		for heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}; ; time.Sleep(100 * time.Millisecond) {
			if metrics.Read(heap); heap[0].Value.Uint64() > mostMemory {
				os.Exit(1)
			}
		}
	}()
	mutant.Active = number
	for i, unchanged := range all {
		if !unchanged.Reached[number] {
			continue
		}
		requests, failure := play(first+i, !o.Changes)
		if failure != "" {
			return outcome{i + 1, failure, true}
		}
		o.Changes = o.Changes || requests != unchanged.Requests
	}
	return o
}
