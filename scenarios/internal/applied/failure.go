package applied

import (
	"cmp"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/scenarios/internal/input"
	"github.com/upsim/upsim/scenarios/internal/invariants"
	"github.com/upsim/upsim/scenarios/internal/invariants/advice"
	"github.com/upsim/upsim/scenarios/internal/update"
	"github.com/upsim/upsim/sim"
)

// longestWords bounds a tool's message, which can quote a whole manifest.
const longestWords = 1500

// evidence is what the requests of a run have shown.
type evidence struct {
	// written is the tool's last write to each object that took effect, and refused its last that did not.
	written map[sim.Key]sim.EventID
	refused []kube.Exchange
	// noPods has the last refusal of a pod, by the UID of its owner.
	noPods map[types.UID]sim.Event
	// touched has the fields that others have changed, by object.
	touched map[sim.Key][]string
	// checker is nil until the invariants start, and unreported has the failures before that.
	checker    *invariants.Checker
	unreported []*failure
	retriedAt  sim.EventID
	// late has the findings about failures, whose advice may change by the end.
	late []*invariants.Entry
}

// failure is a command that has given up.
type failure struct {
	command
	tool, words string
	event       sim.EventID
	waiting     []sim.Key
	refused     []kube.Exchange
}

func (u *Updater) gatherEvidence() {
	u.written, u.noPods, u.touched = map[sim.Key]sim.EventID{}, map[types.UID]sim.Event{}, map[sim.Key][]string{}
	u.Cluster.Observe(func(exchange kube.Exchange) {
		key := exchange.Event.Key
		if u.session != nil && len(exchange.Changes) > 0 {
			u.session.changed.Notify()
		}
		switch own := exchange.Event.Actor == u.Actor(); {
		case own && exchange.Err != nil && (exchange.Verb != kube.Delete || !apierrors.IsNotFound(exchange.Err)):
			u.refused = append(u.refused, exchange)
		case own:
			u.refused = slices.DeleteFunc(u.refused, func(earlier kube.Exchange) bool { return earlier.Event.Key == key })
			if len(exchange.Changes) > 0 {
				u.written[key] = exchange.Event.ID
			}
		case exchange.Kind == kube.Pods.GroupKind && exchange.Verb == kube.Create && exchange.Object != nil:
			if owner := metav1.GetControllerOfNoCopy(exchange.Object); owner != nil {
				if delete(u.noPods, owner.UID); exchange.Err != nil {
					u.noPods[owner.UID] = exchange.Event
				}
			}
		default:
			u.noteOthersWrite(exchange)
		}
	})
}

// noteOthersWrite keeps the tool from being blamed for what someone else did to one of its objects.
func (u *Updater) noteOthersWrite(exchange kube.Exchange) {
	key := exchange.Event.Key
	if _, ours := u.current.lookUp(key); !ours || exchange.Verb == kube.UpdateStatus || exchange.Verb == kube.PatchStatus {
		return
	}
	for _, change := range exchange.Changes {
		if change.Kind != exchange.Kind {
			continue
		}
		if change.Old == nil || change.New == nil {
			u.touched[key] = invariants.With(u.touched[key], wholeObject)
			continue
		}
		for _, d := range fieldpath.Diff(invariants.Essence(change.Old), invariants.Essence(change.New)) {
			u.touched[key] = invariants.With(u.touched[key], d.Path)
		}
	}
}

const wholeObject = ""

// fail records that the tool has given up, and reports whether a person will run it again.
func (u *Updater) fail(err error, began sim.EventID) (retry bool) {
	words := strings.Join(strings.Fields(err.Error()), " ")
	if len(words) > longestWords {
		words = strings.ToValidUTF8(words[:longestWords], "") + "..."
	}
	f := &failure{command: u.queue[0], tool: u.Actor(), words: words, waiting: u.session.waiting}
	f.refused = slices.DeleteFunc(slices.Clone(u.refused), func(e kube.Exchange) bool { return e.Event.ID < began })
	f.event = u.Kernel.Record(sim.Event{Verb: "CommandFailed", Cause: began, Note: f.String()})
	if u.checker == nil {
		u.failure, u.unreported = f, append(u.unreported, f)
		return false
	}
	retry = u.Scenario.Cluster.RetryAfterFaults && u.checker.Troubled(u.retriedAt, update.Aftermath+u.Kernel.Elapsed()-u.checker.Event(began).At)
	if !retry {
		u.failure = f
		u.report(f)
		return false
	}
	u.retriedAt = f.event
	for _, finding := range u.explain(f) {
		finding.Warning, finding.Message = true, finding.Message+"; not a violation, since a fault had struck: it was run again"
		u.checker.Report(finding)
	}
	return true
}

func (f *failure) summary() string {
	if f.install {
		return f.tool + " could not install the first release"
	}
	return f.tool + " gave up"
}

func (u *Updater) report(f *failure) {
	for _, finding := range u.explain(f) {
		entry := u.checker.Report(u.checker.Excused(finding))
		u.late = append(u.late, entry)
	}
}

// explain gives the tool's words, for each object that they are about, with what the cluster shows of the cause.
func (u *Updater) explain(f *failure) (found []invariants.Finding) {
	for _, exchange := range f.refused {
		found = append(found, u.explainRefusal(exchange))
	}
	if len(found) == 0 {
		for _, key := range f.waiting {
			found = append(found, u.explainWait(key))
		}
	}
	if len(found) == 0 {
		found = []invariants.Finding{{Subject: "Release/" + path.Base(cmp.Or(f.bundle, &input.Bundle{Name: "rollback"}).Name), Advice: advice.ForTool(f.tool, f.words)}}
	}
	for i := range found {
		finding := &found[i]
		// The words of a tool that has refused several objects would repeat under each.
		words := f.words
		if len(f.refused) > 1 {
			words = f.refused[i].Err.Error()
		}
		finding.Message = invariants.Joined("; ", f.summary()+": "+words, finding.Message)
		finding.Topic, finding.Causes = f.String(), append(finding.Causes, f.event)
	}
	return found
}

func (u *Updater) explainRefusal(exchange kube.Exchange) invariants.Finding {
	key := exchange.Event.Key
	f := invariants.Finding{Subject: key.String(), Causes: []sim.EventID{exchange.Event.ID}, Advice: advice.ForTool(u.Actor(), exchange.Err.Error())}
	if exchange.Before == nil || !apierrors.IsInvalid(exchange.Err) {
		return f
	}
	if wanted := u.freshInstall(u.current).view.Get(invariants.KindOf(key), key.Namespace, key.Name); wanted != nil {
		named := slices.DeleteFunc(invariants.ChangedFields(exchange.Before, wanted), func(path string) bool { return invariants.Under(path, "metadata") })
		if named = slices.DeleteFunc(named, u.current.fresh.defaulted(key)); len(named) > 0 {
			f.Message = "its manifest changes " + invariants.Listed(named)
		}
	}
	return f
}

// explainWait says why an object has not become ready.
func (u *Updater) explainWait(key sim.Key) invariants.Finding {
	mon := u.checker.Monitor
	object, f := mon.Get(key), invariants.Finding{Subject: key.String(), Causes: []sim.EventID{u.written[key]}}
	if w := mon.Workloads.ByKey[key]; w != nil && !w.Bare() && invariants.Unfinished(w) != "" {
		f = advice.ForRollout(mon, w)
		f.Since = nil
	}
	if object == nil {
		return f
	}
	owners := append(u.view.Owned(kube.ReplicaSets.GroupKind, object.GetUID()), object)
	for _, owner := range owners {
		if refusal, refused := u.noPods[owner.GetUID()]; refused && !strings.Contains(f.Message, refusal.Note) {
			f.Message, f.Causes = "its pods cannot be created: "+refusal.Note, append(f.Causes, refusal.ID)
			f.Advice = cmp.Or(advice.ForMessage(refusal.Note), "Remove the cause of the refusal.")
			if object.GetAnnotations()["helm.sh/hook"] != "" && strings.HasSuffix(refusal.Note, "not found") {
				f.Advice = "Helm applies a release's other objects after its pre-upgrade hooks. Make what this hook needs a hook too, with a lower helm.sh/hook-weight."
			}
		}
	}
	pods := kube.Pods.Owned(u.view, object.GetUID())
	if pod, bare := object.(*corev1.Pod); bare {
		pods = append(pods, pod)
	}
	if at := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return !kube.PodReady(pod) && pod.Status.Phase != corev1.PodSucceeded }); f.Message == "" && at >= 0 {
		diagnosis := mon.Workloads.DiagnosePod(nil, pods[at])
		f.Message, f.Advice = diagnosis.Words, advice.ForPod(diagnosis)
	}
	f.Advice = cmp.Or(f.Advice, "Find out why it does not become ready.")
	return f
}

// reviseAdvice tells of the rollouts that did finish, only later than the tool would wait.
func (u *Updater) reviseAdvice() {
	for _, w := range u.checker.Workloads.All() {
		for _, entry := range u.late {
			if entry.Subject == w.Subject && u.failure != nil && len(u.failure.refused) == 0 && invariants.Unfinished(w) == "" && len(u.queue) == 0 {
				entry.Advice, entry.Edits = "The rollout did finish, after the tool had given up. Give it a longer --timeout.", nil
			}
		}
	}
}
