package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/upsim/upsim/scenarios"
)

var rowNames = []string{"library", "fuzz", "release", "charts", "envtest", "helm", "guest", "growth", "500", "5000"}

func (b *bench) row(name string) (all []work, err error) {
	update := []string{"run", "--from", filepath.Join(b.corpus, "releases/4.19"), "--to", filepath.Join(b.corpus, "releases/4.20")}
	switch name {
	case "library":
		// Every build has the scenarios of OpenShift's own node updates.
		arguments := []string{"replay", "--seeds", "20"}
		for _, scenario := range scenarios.Library() {
			if nodes := scenario.Cluster.Nodes; nodes == "" || nodes == scenarios.ReplaceNodes || nodes == scenarios.LeaveNodes {
				arguments = append(arguments, scenario.Name)
			}
		}
		return []work{{name: fmt.Sprintf("%d scenarios of the library, 20 seeds", len(arguments)-3), arguments: arguments}}, nil
	case "fuzz":
		return []work{{name: "500 generated scenarios", arguments: []string{"fuzz", "--runs", "500", "--workers", "1"}}}, nil
	case "release":
		return []work{{name: "4.19 to 4.20", arguments: update}, {name: "A further seed of it", arguments: update, further: 10}}, nil
	case "envtest":
		return []work{{name: "4.19 to 4.20 on envtest, without the server's own time", arguments: append(update, "--backend", "envtest"), once: true}}, nil
	case "charts":
		chart, err := filepath.Abs("docs/examples/shop")
		upgrade := []string{"run", "--from", chart + "/1.0.0", "--to", chart + "/1.1.0", "--via", "helm", "--set", "accountFirst=true"}
		return []work{{name: "A further seed of the example chart", arguments: upgrade, further: 20, onlyNew: true}}, err
	case "growth":
		dumps, err := filepath.Glob(filepath.Join(b.corpus, "growth", "*.tar.gz"))
		for _, dump := range dumps {
			all = append(all, work{name: strings.TrimSuffix(filepath.Base(dump), ".tar.gz"), arguments: []string{"run", "--cluster", dump}, onlyNew: true})
		}
		return all, err
	}
	nodes, err := strconv.Atoi(name)
	if err != nil {
		return nil, fmt.Errorf("there is no such row; there are: %s", strings.Join(rowNames, ", "))
	}
	path := filepath.Join(b.scratch, name+".json")
	return []work{{
		name: fmt.Sprintf("Draining %d nodes with %d pods", nodes, nodes*podsPerNode), once: nodes > 1000,
		arguments: []string{"run", "--cluster", path, "--max-unavailable", "10%"},
	}}, writeCluster(path, nodes)
}
