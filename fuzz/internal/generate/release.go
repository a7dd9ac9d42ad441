package generate

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/upsim/upsim/scenarios"
)

// componentNames include those of the operators that have more to do than report.
var componentNames = []string{"network", "machine-config", "service-ca", "dns", "ingress", "console", "storage"}

var runLevels = []string{"50", "50", "50", "20", "20", "70", "70", "90", ""}

// component is one file of a release.
type component struct {
	name, level string
	firstPort   int64
	plain       bool
	// parts has what was drawn for each part that the component has.
	parts map[string]tree
}

// mayHoldBack reports whether a rollout may leave pods old. An operator would wait for them.
func (c component) mayHoldBack() bool { return c.plain }

type release struct {
	version    semver.Version
	components []component
	// retired is a manifest that it has besides, if that is not nil.
	retired *unstructured.Unstructured
}

// releaseSource draws releases from the parts that are switched on for this scenario.
type releaseSource struct {
	source
	enabled []part
	plain   bool
}

// releases leaves operators out of plain manifests.
func (s source) releases(plain bool) []release {
	r := releaseSource{source: s, plain: plain}
	for _, each := range parts {
		if (r.usual(each) && !s.rarely(3) || s.rarely(2)) && (!plain || each.name != "ClusterOperator") {
			r.enabled = append(r.enabled, each)
		}
	}
	first := release{version: semver.Version{Major: 4, Minor: 7}}
	for range s.between(1, 4) {
		first.components = r.withNewComponent(first.components)
	}
	chain := []release{first, r.next(first)}
	if s.rarely(2) {
		chain = append(chain, r.next(chain[1]))
	}
	if s.rarely(4) {
		chain[len(chain)-1].version = semver.Version{Major: 5}
	}
	return chain
}

func (r releaseSource) usual(each part) bool {
	return each.name == "Deployment" || each.name == "ClusterOperator" || r.plain && (each.name == "StatefulSet" || each.name == "DaemonSet")
}

func (r releaseSource) withNewComponent(components []component) []component {
	name := pick(r.source, componentNames...)
	if slices.ContainsFunc(components, func(c component) bool { return c.name == name }) {
		return components
	}
	added := component{
		name: name, plain: r.plain, level: pick(r.source, runLevels...), firstPort: 10_000 + 100*int64(slices.Index(componentNames, name)), parts: map[string]tree{},
	}
	for _, each := range r.enabled {
		if r.usual(each) && !r.rarely(3) || r.half() {
			added.parts[each.name] = each.shape.draw(r.source).(tree)
		}
	}
	return append(components, added)
}

func (r releaseSource) next(previous release) release {
	next := release{version: previous.version}
	if r.half() {
		next.version.Minor, next.version.Patch = next.version.Minor+1, 0
	} else {
		next.version.Patch++
	}
	for _, old := range previous.components {
		if !r.rarely(4) {
			next.components = append(next.components, r.edited(old))
		}
	}
	if r.rarely(2) {
		next.components = r.withNewComponent(next.components)
	}
	return next
}

func (r releaseSource) edited(c component) component {
	if r.rarely(3) {
		c.level = pick(r.source, runLevels...)
	}
	c.parts = maps.Clone(c.parts)
	for _, each := range r.enabled {
		old, had := c.parts[each.name]
		switch {
		case r.rarely(4) && had:
			delete(c.parts, each.name)
		case had && !r.rarely(2):
			edited := each.shape.edit(r.source, old).(tree)
			if edited["pod"] != nil && r.half() {
				edited["pod"] = movePort(r.source, edited["pod"])
			}
			c.parts[each.name] = edited
		case !had && r.rarely(3):
			c.parts[each.name] = each.shape.draw(r.source).(tree)
		}
	}
	return c
}

type files = map[string][]*unstructured.Unstructured

func (r release) files(common files) files {
	all := maps.Clone(common)
	if r.retired != nil {
		all[fileName("10", r.retired.GetName())] = objects(r.retired)
	}
	for _, c := range r.components {
		var manifests []*unstructured.Unstructured
		for _, each := range parts {
			if drawn, has := c.parts[each.name]; has {
				manifests = append(manifests, each.render(c, drawn)...)
			}
		}
		if len(manifests) > 0 {
			all[fileName(c.level, c.name)] = manifests
		}
	}
	return all
}

// fileName with no level is one that OpenShift takes for a level of its own, after all others.
func fileName(level, component string) string {
	if level == "" {
		return component + ".yaml"
	}
	return fmt.Sprintf("0000_%s_%s_all.yaml", level, component)
}

// commonFiles are those that every release of a chain has.
func (s source) commonFiles() files {
	common := files{fileName("00", "platform"): objects(
		manifest("v1", "Namespace", "", releaseNamespace, nil), manifest("v1", "ServiceAccount", releaseNamespace, operatorAccount, nil))}
	// A real release has a level with more components than the orchestrator has workers.
	if s.rarely(4) {
		for i := range 20 {
			name := fmt.Sprintf("addon%d", i)
			common[fileName("40", name)] = objects(manifest("v1", "Namespace", "", name, tree{"metadata": tree{"labels": tree{"version": "$VERSION"}}}))
		}
	}
	return common
}

// written gives each release after the first as its difference from the one before.
func written(chain []release, common files) []scenarios.Release {
	var result []scenarios.Release
	var previous files
	for i, each := range chain {
		all := each.files(common)
		spec := scenarios.Release{Version: each.version.String(), Files: maps.Clone(all)}
		if i > 0 {
			spec.Base = result[i-1].Version
		}
		for name, manifests := range previous { // any order
			if all[name] == nil {
				spec.Files[name] = []*unstructured.Unstructured{}
			} else if reflect.DeepEqual(all[name], manifests) {
				delete(spec.Files, name)
			}
		}
		result, previous = append(result, spec), all
	}
	return result
}

// writtenPlain gives each release as plain manifests.
func writtenPlain(chain []release, common files) (result []scenarios.Release) {
	for _, each := range chain {
		spec, all := scenarios.Release{Version: each.version.String()}, each.files(common)
		for _, name := range slices.Sorted(maps.Keys(all)) {
			spec.Objects = append(spec.Objects, all[name]...)
		}
		result = append(result, spec)
	}
	return result
}

// having lists the components that have a part in every release of the chain.
func having(chain []release, partName string) []string {
	var names []string
	for _, c := range chain[0].components {
		if !slices.ContainsFunc(chain, func(r release) bool {
			return !slices.ContainsFunc(r.components, func(other component) bool { return other.name == c.name && other.parts[partName] != nil })
		}) {
			names = append(names, c.name)
		}
	}
	return names
}
