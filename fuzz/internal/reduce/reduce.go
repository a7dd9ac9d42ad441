// Package reduce makes a scenario smaller for as long as a property holds.
//
// It works on the scenario's file, as a tree, and so needs no rule for each
// field: it drops entries and fields, largest first, and lowers numbers. What is
// no longer valid simply fails the property.
package reduce

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	kubejson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/upsim/upsim/scenarios"
)

type (
	tree = map[string]any
	list = []any
)

// kept are the fields that say what a scenario is and promises. Dropping a
// floor or an allowance could only make up a failure.
var kept = []string{"apiVersion", "kind", "name", "floors", "allow", "expect"}

// counts are the fields whose numbers are worth lowering.
var counts = []string{"nodes", "replicas", "count"}

// Taking a bystander out changes all later draws, and so can hide a failure that
// needs bad luck. A part of largePart bytes or more is worth trying other seeds for.
const (
	largePart  = 150
	otherSeeds = 6
)

type reducer struct {
	root tree
	best *scenarios.Scenario
	// size is the length of the best tree, as JSON.
	size      int
	holds     func(*scenarios.Scenario) bool
	progress  bool
	reseeding bool
}

// Scenario returns the smallest scenario it finds for which holds is true. It may have another seed.
func Scenario(start *scenarios.Scenario, holds func(*scenarios.Scenario) bool) (*scenarios.Scenario, error) {
	// Going through the file makes the paths absolute.
	file, err := start.Marshal()
	if err == nil {
		file, err = yaml.YAMLToJSON(file)
	}
	r := &reducer{best: start, size: len(file), holds: holds, progress: true}
	if err == nil {
		err = kubejson.Unmarshal(file, &r.root)
	}
	if err != nil {
		return nil, err
	}
	delete(r.root, "seed")
	for r.progress {
		r.progress = false
		if r.round(); !r.progress {
			r.reseeding = true
			r.round()
			r.reseeding = false
		}
	}
	return r.best, nil
}

// place is a container in the tree, and the way to put a changed list back.
type place struct {
	value any
	set   func(any)
}

// round goes through the tree level by level, so that whole steps, files and
// objects go before time is spent on their insides.
func (r *reducer) round() {
	r.dropFields(r.root, kept)
	if floors, _ := r.root["floors"].(tree); floors["*"] == int64(0) {
		// These only add promises.
		r.dropFields(floors, []string{"*"})
	}
	var level []place
	for _, name := range []string{"steps", "releases", "cluster", "changes", "checks", "defects"} {
		level = append(level, fieldPlace(r.root, name))
	}
	for len(level) > 0 {
		var next []place
		for _, each := range level {
			switch value := each.value.(type) {
			case list:
				value = r.dropEntries(value, each.set)
				for i := range value {
					next = append(next, place{value[i], func(changed any) { value[i] = changed }})
				}
			case tree:
				r.dropWaits(value)
				r.dropFields(value, identity(value))
				r.lowerCounts(value)
				for _, name := range slices.Sorted(maps.Keys(value)) {
					next = append(next, fieldPlace(value, name))
				}
			}
		}
		level = next
	}
}

func fieldPlace(parent tree, name string) place {
	return place{parent[name], func(changed any) { parent[name] = changed }}
}

// identity lists the fields of an object that no valid one is without.
func identity(object tree) []string {
	if object["apiVersion"] != nil {
		return []string{"apiVersion", "kind", "metadata"}
	}
	if object["name"] != nil {
		return []string{"name", "namespace"}
	}
	// A fault that never heals is not a smaller form of one that does.
	if object["type"] != nil && object["for"] != nil {
		return []string{"type", "for"}
	}
	return nil
}

func (r *reducer) dropFields(object tree, except []string) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(object)), func(name string) bool { return slices.Contains(except, name) })
	r.dropSome(len(names), func(dropped []bool) (undo func()) {
		before := maps.Clone(object)
		for i, name := range names {
			if dropped[i] {
				delete(object, name)
			}
		}
		return func() { maps.Copy(object, before) }
	})
}

// dropWaits drops a step's condition along with its deadline, as neither can go alone.
func (r *reducer) dropWaits(step tree) {
	if step["atLatest"] == nil {
		return
	}
	before := maps.Clone(step)
	for _, name := range []string{"when", "afterRequest", "atLatest"} {
		delete(step, name)
	}
	if !r.try() {
		maps.Copy(step, before)
	}
}

func (r *reducer) dropEntries(entries list, set func(any)) list {
	current := entries
	r.dropSome(len(entries), func(dropped []bool) (undo func()) {
		before := current
		current = list{}
		for i, entry := range entries {
			if !dropped[i] {
				current = append(current, entry)
			}
		}
		set(current)
		return func() {
			current = before
			set(before)
		}
	})
	return current
}

// dropSome tries to drop runs of a container's parts, from long runs to single parts.
func (r *reducer) dropSome(parts int, drop func(dropped []bool) (undo func())) {
	dropped := make([]bool, parts)
	for length := cmp.Or(parts/2, 1); length > 0; length /= 2 {
		for end := parts; end > 0; end -= length {
			trial := slices.Clone(dropped)
			for i := max(end-length, 0); i < end; i++ {
				trial[i] = true
			}
			if slices.Equal(trial, dropped) {
				continue
			}
			if undo := drop(trial); r.try() {
				dropped = trial
			} else {
				undo()
			}
		}
	}
}

func (r *reducer) lowerCounts(object tree) {
	for _, name := range counts {
		count, _ := object[name].(int64)
		for _, lower := range slices.Compact([]int64{1, 2, max(count/2, 2), max(count-1, 2)}) {
			if lower >= count {
				break
			}
			if object[name] = lower; r.try() {
				break
			}
			object[name] = count
		}
	}
}

// try keeps the tree as it is now if it is a valid scenario for which the property holds.
func (r *reducer) try() bool {
	document, err := json.Marshal(r.root)
	if err != nil || r.reseeding && r.size-len(document) < largePart {
		return false
	}
	candidate := &scenarios.Scenario{Seed: r.best.Seed}
	if json.Unmarshal(document, candidate) != nil || !r.holdsWithSomeSeed(candidate) {
		return false
	}
	r.best, r.size, r.progress = candidate, len(document), true
	return true
}

func (r *reducer) holdsWithSomeSeed(candidate *scenarios.Scenario) bool {
	if !r.reseeding {
		return r.holds(candidate)
	}
	for candidate.Seed = 1; candidate.Seed <= otherSeeds; candidate.Seed++ {
		if r.holds(candidate) {
			return true
		}
	}
	return false
}
