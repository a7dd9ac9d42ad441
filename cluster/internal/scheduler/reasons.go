package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// reason is a set of grounds on which a node is rejected.
type reason uint32

const (
	unschedulable reason = 1 << iota
	untoleratedTaint
	nodeAffinity
	portTaken
	tooManyPods
	insufficientCPU
	insufficientMemory
	insufficientOther
	// tooSmall goes with a shortage that the node would have even when empty.
	tooSmall
	diskTaken
	claimTaken
	volumeLimit
	volumeAffinity
	noVolume
	volumeZone
	spreadSkew
	spreadLabelMissing
	podAffinity
	podAntiAffinity
	existingAntiAffinity

	// byNeighbours are due to the pods on the node, byOtherPods to those that a selector finds.
	byNeighbours = portTaken | tooManyPods | insufficientCPU | insufficientMemory | insufficientOther | diskTaken | claimTaken | volumeLimit
	byOtherPods  = spreadSkew | podAffinity | podAntiAffinity | existingAntiAffinity
	// curable are those that removing pods from the node can help with.
	curable = byNeighbours | byOtherPods&^podAffinity
)

var reasonTexts = []struct {
	reason
	text string
}{
	{unschedulable, "node(s) were unschedulable"},
	{untoleratedTaint, "node(s) had untolerated taint(s)"},
	{nodeAffinity, "node(s) didn't match Pod's node affinity/selector"},
	{portTaken, "node(s) didn't have free ports for the requested pod ports"},
	{tooManyPods, "Too many pods"},
	{insufficientCPU, "Insufficient cpu"},
	{insufficientMemory, "Insufficient memory"},
	{diskTaken, "node(s) had no available disk"},
	{claimTaken, "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"},
	{volumeLimit, "node(s) exceed max volume count"},
	{volumeAffinity, "node(s) didn't match PersistentVolume's node affinity"},
	{noVolume, "node(s) didn't find available persistent volumes to bind"},
	{volumeZone, "node(s) had no available volume zone"},
	{spreadSkew, "node(s) didn't match pod topology spread constraints"},
	{spreadLabelMissing, "node(s) didn't match pod topology spread constraints (missing required label)"},
	{podAffinity, "node(s) didn't match pod affinity rules"},
	{podAntiAffinity, "node(s) didn't match pod anti-affinity rules"},
	{existingAntiAffinity, "node(s) didn't satisfy existing pods anti-affinity rules"},
}

// histogram counts nodes by the text of their reasons.
type histogram map[string]int

// explain says why no node took the pod.
func (a *attempt) explain() string {
	total := len(a.ordered())
	if total == 0 {
		return "no nodes available to schedule pods"
	}
	if a.obstacle != "" {
		return fmt.Sprintf("0/%d nodes are available: %s.", total, a.obstacle)
	}
	nodes := histogram{"node(s) didn't satisfy plugin(s) [NodeAffinity]": total - len(a.candidates)}
	a.addReasons(nodes, a.candidates, a.verdicts[:len(a.candidates)])
	return nodes.message(total)
}

func (a *attempt) addReasons(to histogram, nodes []*node, verdicts []reason) {
	var all reason
	for _, verdict := range verdicts {
		all |= verdict
	}
	for _, known := range reasonTexts {
		if all&known.reason == 0 {
			continue
		}
		count := 0
		for _, verdict := range verdicts {
			if verdict&known.reason != 0 {
				count++
			}
		}
		to[known.text] += count
	}
	for _, want := range a.pod.requests.other {
		for i, n := range nodes {
			if verdicts[i]&insufficientOther != 0 && want.value > n.room.of(want.name)-n.used.of(want.name)-a.heldOn(n, want) {
				to["Insufficient "+string(want.name)]++
			}
		}
	}
}

// heldOn is how much of a resource a node keeps for nominated pods that come first.
func (a *attempt) heldOn(n *node, want amount) (held int64) {
	for _, nominee := range a.nomineesOn(n) {
		held += nominee.requests.of(want.name)
	}
	return held
}

func (h histogram) message(total int) string {
	var items []string
	for _, text := range slices.Sorted(maps.Keys(h)) {
		if h[text] > 0 {
			items = append(items, fmt.Sprint(h[text], " ", text))
		}
	}
	slices.Sort(items)
	return fmt.Sprintf("0/%d nodes are available: %s.", total, strings.Join(items, ", "))
}
