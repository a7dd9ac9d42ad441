package conformance_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/cluster/kube"
)

// TestGeneratedRequests sends the same requests to both back ends. A longer run
// takes rapid's flags, such as -rapid.checks=400 -rapid.seed=0 for a random seed.
func TestGeneratedRequests(t *testing.T) {
	defaultFlags(t, map[string]string{"rapid.checks": "40", "rapid.seed": "1", "rapid.steps": "40", "rapid.nofailfile": "true"})
	backend := realServer(t)
	var source material
	if err := json.Unmarshal(must(yaml.YAMLToJSON([]byte(testdata("requests.yaml")))), &source); err != nil {
		t.Fatal(err)
	}

	// Starting a server takes seconds, so cases share one, each under names of
	// its own, for as long as the back ends agree.
	var pair *twins
	cases, seen := 0, map[string]int{}
	rapid.Check(t, func(rt *rapid.T) {
		fresh := pair == nil
		if fresh {
			pair = &twins{newSide(t, nil), newSide(t, backend)}
		}
		send := func(request kube.Request) {
			if difference := pair.differ(request); difference != "" {
				_ = pair.real.Close() // the clean-up reports any error
				pair = nil
				rt.Fatalf("%s\n%s%s", difference, must(json.Marshal(request.Object)), request.Patch)
			}
			seen[fmt.Sprint(request.Verb, " ", pair.real.last.Event.Code)]++
		}
		if fresh {
			send(kube.Request{Verb: kube.Create, Object: parse(testdata("widgets.yaml"))})
		}
		cases++
		g := generator{rt, &source, fmt.Sprint("case", cases), pair.memory.View()}
		send(kube.Request{Verb: kube.Create, Object: parse("{apiVersion: v1, kind: Namespace, metadata: {name: " + g.scope + "}}")})
		// A few kinds at a time, so that requests meet what earlier ones left.
		subjects := []subject{g.subject(), g.subject(), g.subject()}
		if pick(g, "drain", true, false, false, false) {
			subjects = []subject{source.Kinds[0], source.Kinds[0], source.Kinds[1]}
		}
		rt.Repeat(map[string]func(*rapid.T){"request": func(rt *rapid.T) {
			g.T = rt
			send(g.request(pick(g, "subject", subjects...)))
			pause := pick(g, "pause", 0, 1500*time.Millisecond, 10*time.Second)
			if pair.memory.kernel.Run(pause) != nil || pair.real.kernel.Run(pause) != nil {
				rt.Fatal("an idle kernel crashed")
			}
		}})
	})

	total := 0
	for _, answer := range slices.Sorted(maps.Keys(seen)) {
		t.Logf("%6d %s", seen[answer], answer)
		total += seen[answer]
	}
	t.Logf("%6d requests in all", total)
	for _, answer := range []string{"create 201", "create 422", "update 200", "update 409", "patch 200", "update-status 200", "delete 200", "bind 201", "evict 201"} {
		if seen[answer] == 0 {
			t.Errorf("no generated request got the answer %s", answer)
		}
	}
}

// defaultFlags sets the flags that the command line has not.
func defaultFlags(t *testing.T, defaults map[string]string) {
	flag.Visit(func(given *flag.Flag) { delete(defaults, given.Name) })
	for name, value := range defaults {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
}
