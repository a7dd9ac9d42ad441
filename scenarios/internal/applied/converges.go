package applied

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/invariants/advice"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// converges holds when each object has what its manifest sets, and has lost what
// the last release set and this one does not.
func (u *Updater) converges(c *invariants.Checker) {
	c.AtEnd(func() {
		if !u.applied() || c.Outcome == invariant.Crashed {
			return
		}
		for _, key := range u.current.keys {
			u.compare(c, key)
		}
		for _, key := range cmp.Or(u.previous, &release{}).keys {
			if live := c.Get(key); u.Dropped(key) && live != nil && live.GetDeletionTimestamp() == nil {
				c.Report(invariants.Finding{
					Kind: invariants.Drift, Warning: true, Subject: key.String(),
					Message: fmt.Sprintf("is left behind: %s had it, and %s does not", u.previous.version, u.current.version),
					Advice:  "Delete it by hand. kubectl deletes nothing without --prune, and Helm nothing that has the policy keep.",
				})
			}
		}
	})
}

func (u *Updater) compare(c *invariants.Checker, key sim.Key) {
	source, fresh := u.current.manifests[key].Source, u.freshInstall(u.current)
	live, wanted := c.Get(key), fresh.view.Get(invariants.KindOf(key), key.Namespace, key.Name)
	if wanted == nil || slices.Contains(u.touched[key], wholeObject) {
		return
	}
	f := invariants.Finding{Subject: key.String(), Causes: []sim.EventID{u.written[key]}}
	f.Since = c.SinceLatest(f.Causes)
	if c.Checked(f.Subject); live == nil {
		f.Message, f.Advice = "does not exist, although "+source+" has it", "Something that the tool deleted took it along. Run the tool again."
		c.Report(c.Excused(f))
		return
	}
	wrong, drifted := slices.Clone(fresh.pruned[key]), []fieldpath.Difference(nil)
	for _, d := range fieldpath.Diff(invariants.Essence(live), invariants.Essence(wanted)) {
		switch set := d.New != "" && !fresh.defaulted(key)(d.Path); {
		case keptByOthers(d.Path) || !set && !u.wasSet(key, d):
		case u.touchedByOthers(key, d.Path):
			if set && d.Path != "spec.replicas" {
				drifted = append(drifted, d)
			}
		case set || invariants.Under(d.Path, "spec.template.spec", "spec.ports", "spec.selector"):
			wrong = append(wrong, d)
		default:
			drifted = append(drifted, d)
		}
	}
	if len(drifted) > 0 {
		drift := invariants.WithDifferences(f, key, drifted)
		drift.Kind, drift.Warning, drift.Advice = invariants.Drift, true, "The tool does not put these fields right. If that matters, edit the object."
		c.Report(drift)
	}
	if len(wrong) > 0 {
		f = invariants.WithDifferences(f, key, wrong)
		f.Advice = "The tool succeeded, but its merge did not give what the manifest says (" + source + "). Edit the object, or delete it so that it is made again. " +
			"A three-way merge tells ports and variables apart only by number and name; server-side apply does better."
		if len(fresh.pruned[key]) > 0 {
			f.Advice = "The server drops the fields that the CustomResourceDefinition lacks. Apply the new definition first: Helm never upgrades a chart's crds folder."
		}
		c.Report(c.Excused(f))
	}
	if w := c.Workloads.ByKey[key]; w != nil && !w.Old && !c.Churning(w) && invariants.Unfinished(w) != "" && w.Proven == 0 {
		c.Report(c.Excused(advice.ForRollout(c.Monitor, w)))
	}
}

// keptByOthers reports whether the server, a controller or the tool itself has the last word on a field.
func keptByOthers(path string) bool {
	return strings.HasSuffix(path, ".nodePort") || invariants.Under(path,
		"spec.clusterIP", "spec.clusterIPs", "spec.ipFamilies", "spec.ipFamilyPolicy", "spec.healthCheckNodePort", "spec.volumeName",
		"metadata.labels[app.kubernetes.io/managed-by]", "metadata.annotations[deployment.kubernetes.io/revision]",
		"metadata.annotations["+appsv1.DeprecatedTemplateGeneration+"]", "metadata.annotations["+corev1.LastAppliedConfigAnnotation+"]")
}

func (u *Updater) touchedByOthers(key sim.Key, path string) bool {
	return slices.ContainsFunc(u.touched[key], func(other string) bool { return invariants.Under(path, other) || invariants.Under(other, path) })
}

// wasSet reports whether what an object still has in a field is from the last release's manifest.
func (u *Updater) wasSet(key sim.Key, d fieldpath.Difference) bool {
	if _, had := u.previous.lookUp(key); !had || u.previous.partial || d.Path == "spec.replicas" {
		return false
	}
	before, kind := u.freshInstall(u.previous), invariants.KindOf(key)
	old := before.view.Get(kind, key.Namespace, key.Name)
	if old == nil || before.defaulted(key)(d.Path) {
		return false
	}
	changes := fieldpath.Diff(invariants.Essence(old), invariants.Essence(u.current.fresh.view.Get(kind, key.Namespace, key.Name)))
	return slices.ContainsFunc(changes, func(change fieldpath.Difference) bool { return change.Path == d.Path && change.Old == d.Old })
}
