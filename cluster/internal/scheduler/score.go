package scheduler

import (
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	fullScore          = 100
	taintWeight        = 3
	nodeAffinityWeight = 2
	spreadWeight       = 2
	podAffinityWeight  = 2
)

// best returns the node with the highest score. The seed breaks ties.
func (a *attempt) best(nodes []*node) *node {
	if len(nodes) == 1 {
		return nodes[0]
	}
	a.totals, a.raw = slices.Grow(a.totals[:0], len(nodes))[:len(nodes)], slices.Grow(a.raw[:0], len(nodes))[:len(nodes)]
	for i, n := range nodes {
		a.totals[i] = resourceScore(&a.pod.requests, n)
	}
	a.scoreTaints(nodes)
	a.scoreNodeAffinity(nodes)
	a.scoreSpread(nodes)
	a.scorePodAffinity(nodes)
	a.scoreImages(nodes)

	highest, tied := slices.Max(a.totals), nodes[:0]
	for i, n := range nodes {
		if a.totals[i] == highest {
			tied = append(tied, n)
		}
	}
	return tied[a.env.Rand().IntN(len(tied))]
}

// resourceScore favours a node with much room left, and one whose CPU and
// memory would be equally full.
func resourceScore(want *resources, n *node) int64 {
	if n.room.cpu == 0 || n.room.memory == 0 {
		return 0
	}
	cpu, memory := float64(n.room.cpu), float64(n.room.memory)
	freeCPU := int64(float64(max(n.room.cpu-n.used.scoredCPU-want.scoredCPU, 0)*fullScore) / cpu)
	freeMemory := int64(float64(max(n.room.memory-n.used.scoredMemory-want.scoredMemory, 0)*fullScore) / memory)
	score := (freeCPU + freeMemory) / 2
	if want.cpu > 0 || want.memory > 0 {
		imbalance := math.Abs(float64(min(n.used.cpu+want.cpu, n.room.cpu))/cpu - float64(min(n.used.memory+want.memory, n.room.memory))/memory)
		score += int64((2 - imbalance) * (fullScore / 2))
	}
	return score
}

// addShares gives each node its raw score as a share of the highest.
func (a *attempt) addShares(weight int64) {
	highest := slices.Max(a.raw)
	for i, raw := range a.raw {
		switch raw {
		case 0:
		case highest:
			a.totals[i] += weight * fullScore
		default:
			a.totals[i] += weight * (fullScore * raw / highest)
		}
	}
}

func (a *attempt) scoreTaints(nodes []*node) {
	for i, n := range nodes {
		a.raw[i] = n.taints.untolerated(a.pod.object).advisory
	}
	a.addShares(-taintWeight)
}

func (a *attempt) scoreNodeAffinity(nodes []*node) {
	affinity := a.pod.object.Spec.Affinity
	if affinity == nil || affinity.NodeAffinity == nil || len(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution) == 0 {
		return
	}
	preference := a.preferenceTest(affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	for i, n := range nodes {
		a.raw[i] = int64(preference.of(n))
	}
	a.addShares(nodeAffinityWeight)
}

func (a *attempt) scorePodAffinity(nodes []*node) {
	weights := a.attraction()
	if len(weights) == 0 {
		return
	}
	for i, n := range nodes {
		a.raw[i] = int64(weights.at(n))
	}
	lowest := slices.Min(a.raw)
	for i := range a.raw {
		a.raw[i] -= lowest
	}
	a.addShares(podAffinityWeight)
}

// scoreImages favours nodes that have the pod's images, the more so if many do.
func (a *attempt) scoreImages(nodes []*node) {
	const least, mostEach = 23 << 20, 1000 << 20
	if len(a.images) == 0 {
		return
	}
	clear(a.raw)
	spec := &a.pod.object.Spec
	for _, containers := range [...][]corev1.Container{spec.InitContainers, spec.Containers} {
		for c := range containers {
			image := containers[c].Image
			if strings.LastIndex(image, ":") <= strings.LastIndex(image, "/") {
				image += ":latest"
			}
			if holders := int64(a.images[image]); holders > 0 {
				for i, n := range nodes {
					a.raw[i] += n.images[image] * holders / int64(len(a.ordered()))
				}
			}
		}
	}
	most := int64(max(len(spec.InitContainers)+len(spec.Containers), 1)) * mostEach
	for i, size := range a.raw {
		if size > least {
			a.totals[i] += fullScore * (min(size, most) - least) / (most - least)
		}
	}
}
