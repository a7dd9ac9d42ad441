package invariants

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/invariant"
	"github.com/upsim/upsim/sim"
)

// resolve returns where a Service port leads in a pod: a name goes to the first
// port that has it, and a number needs no port to be declared.
func resolve(port *corev1.ServicePort, spec *corev1.PodSpec) (target namedPort, reaches bool) {
	if port.TargetPort.Type == intstr.Int {
		return namedPort{number: cmp.Or(port.TargetPort.IntVal, port.Port)}, true
	}
	for pass, containers := range [...][]corev1.Container{spec.Containers, spec.InitContainers} {
		for i := range containers {
			container := &containers[i]
			if sidecar := container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways; pass == 1 && !sidecar {
				continue
			}
			for _, declared := range container.Ports {
				if declared.Name == port.TargetPort.StrVal && cmp.Or(declared.Protocol, corev1.ProtocolTCP) == cmp.Or(port.Protocol, corev1.ProtocolTCP) {
					return namedPort{declared.Name, container.Name, declared.ContainerPort}, true
				}
			}
		}
	}
	return namedPort{}, false
}

func (p namedPort) String() string {
	if p.container == "" {
		return fmt.Sprintf("port %d", p.number)
	}
	return fmt.Sprintf("port %d of container %s", p.number, p.container)
}

func portName(port *corev1.ServicePort) string {
	return cmp.Or(port.Name, strconv.Itoa(int(port.Port)))
}

func portNamed(service *corev1.Service, name string) *corev1.ServicePort {
	for i := range service.Spec.Ports {
		if portName(&service.Spec.Ports[i]) == name {
			return &service.Spec.Ports[i]
		}
	}
	return nil
}

// route is a Service port that reached a ready pod before the update.
type route struct {
	port string
	// reached is how many serving pods it reaches now.
	reached int
	// behind is a workload that it reached.
	behind *workload
	// cut is the write since which it has reached none although that workload served.
	cut sim.EventID
}

type serviceJudge struct {
	*judge
	routes map[types.NamespacedName][]*route
	// fronts has the Services with a route to each workload.
	fronts map[*workload][]types.NamespacedName
}

func nameOf(object kube.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// serviceTargets holds when each Service port ends up reaching what a fresh
// install would give it, and one that reached a ready pod still does.
func serviceTargets(j *judge) {
	sj := &serviceJudge{judge: j, routes: map[types.NamespacedName][]*route{}, fronts: map[*workload][]types.NamespacedName{}}
	for _, service := range kube.Services.List(j.in.View, "") {
		sj.survey(service)
	}
	j.census.onPod = append(j.census.onPod, func(old, pod *corev1.Pod) {
		if len(sj.routes) > 0 && (serving(old) != serving(pod) || serving(pod) && !maps.Equal(old.Labels, pod.Labels)) {
			sj.count(old, -1)
			sj.count(pod, 1)
		}
	})
	j.census.onCount = append(j.census.onCount, func(w *workload) {
		for _, name := range sj.fronts[w] {
			sj.follow(name)
		}
	})
	j.watch(kube.Services.GroupKind, func(change kube.Change) {
		name := nameOf(change.Latest())
		service, _ := change.New.(*corev1.Service)
		for _, r := range sj.routes[name] {
			r.reached, _ = sj.reach(service, r.port)
		}
		sj.follow(name)
	})
	j.AtEnd(func() {
		if j.outcome == invariant.Crashed {
			return
		}
		for _, service := range kube.Services.List(j.in.View, "") {
			for _, r := range sj.routes[nameOf(service)] {
				if r.cut != 0 {
					sj.reportCut(service, r)
				}
			}
		}
		sj.compareWithFresh()
	})
}

func (j *serviceJudge) survey(service *corev1.Service) {
	name := nameOf(service)
	for i := range service.Spec.Ports {
		r := &route{port: portName(&service.Spec.Ports[i])}
		if r.reached, r.behind = j.reach(service, r.port); r.behind != nil {
			j.routes[name] = append(j.routes[name], r)
			j.fronts[r.behind] = with(j.fronts[r.behind], name)
			j.Checked(kube.KeyOf(service).String())
		}
	}
}

func (j *serviceJudge) reach(service *corev1.Service, portName string) (reached int, behind *workload) {
	if service == nil || portNamed(service, portName) == nil {
		return 0, nil
	}
	port := portNamed(service, portName)
	for _, pod := range kube.Pods.Select(j.in.View, service.Namespace, kube.SelectorOf(service)) {
		if _, reaches := resolve(port, &pod.Spec); reaches && serving(pod) {
			if reached++; behind == nil {
				behind = j.census.of(pod)
			}
		}
	}
	return reached, behind
}

func (j *serviceJudge) count(pod *corev1.Pod, n int) {
	if !serving(pod) {
		return
	}
	for _, service := range kube.Services.Selecting(j.in.View, pod.Namespace, pod.Labels) {
		for _, r := range j.routes[nameOf(service)] {
			if port := portNamed(service, r.port); port != nil {
				if _, reaches := resolve(port, &pod.Spec); reaches {
					r.reached += n
				}
			}
		}
		if n > 0 {
			j.follow(nameOf(service))
		}
	}
}

// follow notes when a Service's routes are cut and mended. A route whose
// workload is down, deleted or scaled to nothing is not cut: the Service is not at fault.
func (j *serviceJudge) follow(name types.NamespacedName) {
	service := kube.Services.Get(j.in.View, name.Namespace, name.Name)
	for _, r := range j.routes[name] {
		w := j.census.byKey[r.behind.key]
		if w != r.behind {
			r.behind, j.fronts[w] = w, with(j.fronts[w], name)
		}
		offered := service != nil && len(service.Spec.Selector) > 0 && portNamed(service, r.port) != nil
		switch open := r.reached > 0 || !offered || w.retired || w.replicas == 0; {
		case r.cut == 0 && !open && w.serving > 0:
			r.cut = j.moment().event
		case r.cut != 0 && open:
			if since := j.event(r.cut).At; r.reached > 0 && since < j.now() {
				j.reportGap(service, r, since)
			}
			r.cut = 0
		}
	}
}

func (j *serviceJudge) reportGap(service *corev1.Service, r *route, since time.Duration) {
	j.report(finding{
		warning: true, subject: kube.KeyOf(service).String(), topic: "gap", since: &since, weight: j.now() - since,
		causes:  append(j.chain(r.cut), r.behind.changed),
		message: fmt.Sprintf("port %s reached no pod for %s, while %s had ready pods", r.port, lasting(j.now()-since), r.behind.subject),
		advice:  "Change a port's name or a selector in two releases: first let the pods answer to both, then move the Service.",
	})
}

func (j *serviceJudge) reportCut(service *corev1.Service, r *route) {
	f := finding{subject: kube.KeyOf(service).String(), topic: r.port, since: new(j.event(r.cut).At), causes: append(j.chain(r.cut), r.behind.changed)}
	port := portNamed(service, r.port)
	selected := slices.ContainsFunc(kube.Pods.Select(j.in.View, service.Namespace, kube.SelectorOf(service)), serving)
	switch {
	case selected:
		f.message = fmt.Sprintf("port %s no longer reaches a pod: those of %s are ready, but have no port named %q", r.port, r.behind.subject, port.TargetPort.StrVal)
		f.advice = "Keep the container port's name, or target the port by number."
		if pods := r.behind.sortedPods(); len(pods) > 0 && len(namedPorts(&pods[0].Spec)) == 1 && len(service.Spec.Ports) == 1 {
			f.advice += fmt.Sprintf(" The pods' port is now named %q.", namedPorts(&pods[0].Spec)[0].name)
		}
	case r.behind.serving > 0:
		f.message = fmt.Sprintf("port %s no longer reaches a pod: its selector matches none of the ready pods of %s", r.port, r.behind.subject)
		f.advice = "Make the Service's selector and the pod template's labels agree."
	default:
		return // the workload has gone down since, which recovers reports
	}
	if key := kube.KeyOf(service); j.updates.dropped(key) {
		f.warning, f.advice = true, "The release no longer has this Service. Delete it once nothing uses it."
	}
	j.report(j.excused(f))
}

// compareWithFresh follows each port of the release's Services into the pod
// templates that it selects, here and in a fresh install.
func (j *serviceJudge) compareWithFresh() {
	t := j.updates.completed()
	if t == nil {
		return
	}
	for _, m := range t.release.Manifests {
		if kindOf(m.Key) != kube.Services.GroupKind || !j.updates.managed(m) || createOnly(m) || deletes(m) {
			continue
		}
		fresh := t.fresh()
		if fresh == nil {
			return
		}
		live, wanted := kube.Services.Get(j.in.View, m.Key.Namespace, m.Key.Name), kube.Services.Get(fresh, m.Key.Namespace, m.Key.Name)
		if live == nil || wanted == nil || len(wanted.Spec.Selector) == 0 {
			continue
		}
		for _, kind := range workloadKinds {
			for _, object := range fresh.List(kind, m.Key.Namespace) {
				if kube.Matches(kube.SelectorOf(wanted), kube.TemplateOf(object).Labels) {
					j.compareRoutes(t, live, wanted, object)
				}
			}
		}
	}
}

func (j *serviceJudge) compareRoutes(t *target, live, wanted *corev1.Service, freshWorkload kube.Object) {
	key, subject := kube.KeyOf(freshWorkload), kube.KeyOf(live).String()
	m, template := j.updates.manifestOf(key), kube.TemplateOf(j.get(key))
	if m == nil || template == nil || !j.updates.managed(m) {
		return
	}
	j.Checked(subject)
	for i := range wanted.Spec.Ports {
		name := portName(&wanted.Spec.Ports[i])
		want, reaches := resolve(&wanted.Spec.Ports[i], &kube.TemplateOf(freshWorkload).Spec)
		if !reaches {
			continue
		}
		has := "nothing"
		if port := portNamed(live, name); port != nil && kube.Matches(kube.SelectorOf(live), template.Labels) {
			got, reaches := resolve(port, &template.Spec)
			if reaches && got.number == want.number && (got.container == want.container || got.container == "" || want.container == "") {
				continue
			} else if reaches {
				has = got.String()
			}
		}
		if has == "nothing" && slices.ContainsFunc(j.routes[nameOf(live)], func(r *route) bool { return r.port == name && r.cut != 0 }) {
			continue // reported as cut
		}
		causes := []sim.EventID{t.lastWrite(key), t.lastWrite(kube.KeyOf(live))}
		j.report(j.excused(finding{
			warning: createOnly(m), subject: subject, topic: name, causes: causes, since: j.sinceLatest(causes),
			message: fmt.Sprintf("port %s reaches %s in %s, where a fresh install reaches %s", name, has, key, want),
			advice:  "The update left the Service or the workload different from its manifest. Delete the one that differs: it is made again, clean.",
		}))
	}
}
