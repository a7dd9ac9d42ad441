package invariants

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/faults"
	"github.com/upsim/upsim/sim"
)

// Excused makes a warning of a finding about the end of a run, if a fault that
// is still in force can be its cause.
func (mon *Monitor) Excused(f Finding) Finding {
	if mon.Faults == nil || f.Warning || len(mon.Faults()) == 0 {
		return f
	}
	scope, causes := mon.scopeOf(f), mon.Chain(f.Causes...)
	var types []string
	for _, fault := range mon.Faults() {
		if fault.Reaches(scope) || !scope.OfFields && slices.Contains(causes, fault.Event) {
			types, f.Causes = With(types, string(fault.Type)), append(slices.Clip(f.Causes), fault.Event)
		}
	}
	if f.Warning = len(types) > 0; f.Warning {
		f.Message += "; not a violation, since a fault is still in force: " + Listed(types)
	}
	return f
}

// noteStruck remembers what an injected fault has kept a request from doing.
func (mon *Monitor) noteStruck(exchange kube.Exchange) {
	if !exchange.Injected {
		return
	}
	mon.struck[exchange.Event.Key.String()], mon.lastStruck = mon.Now(), mon.Now()
	if object := cmp.Or(exchange.Before, exchange.Object); object != nil {
		mon.struck[mon.Workloads.SubjectOf(object)] = mon.Now()
	}
}

// scoping gathers a finding's scope, from its subject and causes to what those wait for.
type scoping struct {
	*Monitor
	faults.Scope
	seen     map[*Workload]bool
	subjects []string
}

func (mon *Monitor) scopeOf(f Finding) faults.Scope {
	s := &scoping{Monitor: mon, seen: map[*Workload]bool{}, subjects: []string{f.Subject}}
	s.OfFields = len(f.Fields) > 0
	if !s.OfFields {
		s.follow(f)
	}
	s.Struck = slices.ContainsFunc(s.subjects, func(subject string) bool {
		at, ever := mon.struck[subject]
		return ever && (s.OfFields || mon.Now()-at < LongAgo)
	})
	// Whatever cannot write holds up all that comes after it.
	s.Struck = s.Struck || f.Unexplained && len(mon.struck) > 0 && mon.Now()-mon.lastStruck < LongAgo
	return s.Scope
}

func (s *scoping) follow(f Finding) {
	kind, name, _ := strings.Cut(f.Subject, "/")
	s.Keys = []sim.Key{{Kind: kind, Name: name}}
	s.addNode(f.Node)
	for _, w := range s.Workloads.All() {
		if w.Subject == f.Subject {
			s.addWorkload(w)
		}
	}
	for _, id := range f.Causes {
		if id == 0 {
			continue
		}
		event := s.Event(id)
		s.Keys, s.Actors, s.subjects = append(s.Keys, event.Key), With(s.Actors, event.Actor), append(s.subjects, event.Key.String())
		s.addWorkload(s.Workloads.ByKey[event.Key])
		if pod, ok := s.Get(event.Key).(*corev1.Pod); ok {
			s.addPod(pod)
			s.addWorkload(s.Workloads.Of(pod))
			if event.Code == http.StatusTooManyRequests {
				s.addBudgets(pod)
			}
		}
		for _, pod := range kube.Pods.Select(s.View, event.Key.Namespace, kube.SelectorOf(s.Get(event.Key))) {
			s.addPod(pod)
		}
		if event.Code == http.StatusInternalServerError {
			s.addWebhooks()
		}
	}
}

func (s *scoping) addWorkload(w *Workload) {
	if w == nil || s.seen[w] {
		return
	}
	s.seen[w], s.subjects = true, append(s.subjects, w.Subject)
	for _, pod := range w.SortedPods() {
		s.addPod(pod)
	}
	for _, loss := range w.Losses {
		s.addNode(loss.Pod.Spec.NodeName)
	}
}

func (s *scoping) addPod(pod *corev1.Pod) {
	if Serving(pod) || slices.Contains(s.Pods, pod) {
		return
	}
	s.Pods = append(s.Pods, pod)
	if s.addNode(pod.Spec.NodeName); pod.Spec.NodeName != "" {
		return
	}
	// It could use any node that is down, or that a blocked drain keeps cordoned.
	for _, node := range kube.Nodes.List(s.View, "") {
		s.addNode(node.Name)
	}
	for _, blocker := range s.Blockers() {
		s.addWorkload(s.Workloads.Of(blocker.Pod))
	}
}

// addBudgets adds the pods whose health decides whether a pod may be evicted.
func (s *scoping) addBudgets(pod *corev1.Pod) {
	for _, budget := range kube.Budgets.Selecting(s.View, pod.Namespace, pod.Labels) {
		for _, other := range kube.Pods.Select(s.View, pod.Namespace, kube.SelectorOf(budget)) {
			s.addPod(other)
		}
	}
}

func (s *scoping) addNode(name string) {
	if node := kube.Nodes.Get(s.View, "", name); node != nil && !kube.NodeReady(node) {
		s.DownNodes = With(s.DownNodes, name)
	}
}

func (s *scoping) addWebhooks() {
	add := func(config admissionv1.WebhookClientConfig) {
		if config.Service == nil {
			return
		}
		if service := kube.Services.Get(s.View, config.Service.Namespace, config.Service.Name); service != nil {
			for _, pod := range kube.Pods.Select(s.View, service.Namespace, kube.SelectorOf(service)) {
				s.addPod(pod)
			}
		}
	}
	for _, configuration := range kube.MutatingWebhooks.List(s.View, "") {
		for _, hook := range configuration.Webhooks {
			add(hook.ClientConfig)
		}
	}
	for _, configuration := range kube.ValidatingWebhooks.List(s.View, "") {
		for _, hook := range configuration.Webhooks {
			add(hook.ClientConfig)
		}
	}
}
