package general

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
	"github.com/upsim/upsim/scenarios/internal/invariants"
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
	behind *invariants.Workload
	// cut is the write since which it has reached none although that workload served.
	cut sim.EventID
}

type serviceChecker struct {
	*invariants.Checker
	routes map[types.NamespacedName][]*route
	// fronts has the Services with a route to each workload.
	fronts map[*invariants.Workload][]types.NamespacedName
}

func nameOf(object kube.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// serviceTargets holds when each Service port ends up reaching what a fresh
// install would give it, and one that reached a ready pod still does.
func serviceTargets(c *invariants.Checker) {
	services := &serviceChecker{Checker: c, routes: map[types.NamespacedName][]*route{}, fronts: map[*invariants.Workload][]types.NamespacedName{}}
	for _, service := range kube.Services.List(c.View, "") {
		services.survey(service)
	}
	c.Workloads.OnPod = append(c.Workloads.OnPod, func(old, pod *corev1.Pod) {
		if len(services.routes) > 0 && (invariants.Serving(old) != invariants.Serving(pod) || invariants.Serving(pod) && !maps.Equal(old.Labels, pod.Labels)) {
			services.count(old, -1)
			services.count(pod, 1)
		}
	})
	c.Workloads.OnCount = append(c.Workloads.OnCount, func(w *invariants.Workload) {
		for _, name := range services.fronts[w] {
			services.follow(name)
		}
	})
	c.Watch(kube.Services.GroupKind, func(change kube.Change) {
		name := nameOf(change.Latest())
		service, _ := change.New.(*corev1.Service)
		for _, r := range services.routes[name] {
			r.reached, _ = services.reach(service, r.port)
		}
		services.follow(name)
	})
	c.AtEnd(func() {
		if c.Outcome == invariant.Crashed {
			return
		}
		for _, service := range kube.Services.List(c.View, "") {
			for _, r := range services.routes[nameOf(service)] {
				if r.cut != 0 {
					services.reportCut(service, r)
				}
			}
		}
		services.compareWithFresh()
	})
}

func (c *serviceChecker) survey(service *corev1.Service) {
	name := nameOf(service)
	for i := range service.Spec.Ports {
		r := &route{port: portName(&service.Spec.Ports[i])}
		if r.reached, r.behind = c.reach(service, r.port); r.behind != nil {
			c.routes[name] = append(c.routes[name], r)
			c.fronts[r.behind] = invariants.With(c.fronts[r.behind], name)
			c.Checked(kube.KeyOf(service).String())
		}
	}
}

func (c *serviceChecker) reach(service *corev1.Service, portName string) (reached int, behind *invariants.Workload) {
	if service == nil || portNamed(service, portName) == nil {
		return 0, nil
	}
	port := portNamed(service, portName)
	for _, pod := range kube.Pods.Select(c.View, service.Namespace, kube.SelectorOf(service)) {
		if _, reaches := resolve(port, &pod.Spec); reaches && invariants.Serving(pod) {
			if reached++; behind == nil {
				behind = c.Workloads.Of(pod)
			}
		}
	}
	return reached, behind
}

func (c *serviceChecker) count(pod *corev1.Pod, n int) {
	if !invariants.Serving(pod) {
		return
	}
	for _, service := range kube.Services.Selecting(c.View, pod.Namespace, pod.Labels) {
		for _, r := range c.routes[nameOf(service)] {
			if port := portNamed(service, r.port); port != nil {
				if _, reaches := resolve(port, &pod.Spec); reaches {
					r.reached += n
				}
			}
		}
		if n > 0 {
			c.follow(nameOf(service))
		}
	}
}

// follow notes when a Service's routes are cut and mended. A route whose
// workload is down, deleted or scaled to nothing is not cut: the Service is not at fault.
func (c *serviceChecker) follow(name types.NamespacedName) {
	service := kube.Services.Get(c.View, name.Namespace, name.Name)
	for _, r := range c.routes[name] {
		w := c.Workloads.ByKey[r.behind.Key]
		if w != r.behind {
			r.behind, c.fronts[w] = w, invariants.With(c.fronts[w], name)
		}
		offered := service != nil && len(service.Spec.Selector) > 0 && portNamed(service, r.port) != nil
		switch open := r.reached > 0 || !offered || w.Retired || w.Replicas == 0; {
		case r.cut == 0 && !open && w.Serving > 0:
			r.cut = c.Moment().Event
		case r.cut != 0 && open:
			if since := c.Event(r.cut).At; r.reached > 0 && since < c.Now() {
				c.reportGap(service, r, since)
			}
			r.cut = 0
		}
	}
}

func (c *serviceChecker) reportGap(service *corev1.Service, r *route, since time.Duration) {
	c.Report(invariants.Finding{
		Warning: true, Subject: kube.KeyOf(service).String(), Topic: "gap", Since: &since, Weight: c.Now() - since,
		Causes:  append(c.Chain(r.cut), r.behind.Changed),
		Message: fmt.Sprintf("port %s reached no pod for %s, while %s had ready pods", r.port, invariants.Lasting(c.Now()-since), r.behind.Subject),
		Advice:  "Change a port's name or a selector in two releases: first let the pods answer to both, then move the Service.",
	})
}

func (c *serviceChecker) reportCut(service *corev1.Service, r *route) {
	f := invariants.Finding{Subject: kube.KeyOf(service).String(), Topic: r.port, Since: new(c.Event(r.cut).At), Causes: append(c.Chain(r.cut), r.behind.Changed)}
	port := portNamed(service, r.port)
	selected := slices.ContainsFunc(kube.Pods.Select(c.View, service.Namespace, kube.SelectorOf(service)), invariants.Serving)
	switch {
	case selected:
		f.Message = fmt.Sprintf("port %s no longer reaches a pod: those of %s are ready, but have no port named %q", r.port, r.behind.Subject, port.TargetPort.StrVal)
		f.Advice = "Keep the container port's name, or target the port by number."
		if pods := r.behind.SortedPods(); len(pods) > 0 && len(namedPorts(&pods[0].Spec)) == 1 && len(service.Spec.Ports) == 1 {
			f.Advice += fmt.Sprintf(" The pods' port is now named %q.", namedPorts(&pods[0].Spec)[0].name)
		}
	case r.behind.Serving > 0:
		f.Message = fmt.Sprintf("port %s no longer reaches a pod: its selector matches none of the ready pods of %s", r.port, r.behind.Subject)
		f.Advice = "Make the Service's selector and the pod template's labels agree."
	default:
		return // the workload has gone down since, which recovers reports
	}
	if key := kube.KeyOf(service); c.Updater.Dropped(key) {
		f.Warning, f.Advice = true, "The release no longer has this Service. Delete it once nothing uses it."
	}
	c.Report(c.Excused(f))
}

// compareWithFresh follows each port of the release's Services into the pod
// templates that it selects, here and in a fresh install.
func (c *serviceChecker) compareWithFresh() {
	fresh := c.Updater.FreshInstall()
	if fresh == nil {
		return
	}
	for _, wanted := range kube.Services.List(fresh, "") {
		m, live := c.Updater.Manifest(kube.KeyOf(wanted)), kube.Services.Get(c.View, wanted.Namespace, wanted.Name)
		if m == nil || !m.Applied || m.CreateOnly || live == nil || len(wanted.Spec.Selector) == 0 {
			continue
		}
		for _, kind := range invariants.WorkloadKinds {
			for _, object := range fresh.List(kind, wanted.Namespace) {
				if kube.Matches(kube.SelectorOf(wanted), kube.TemplateOf(object).Labels) {
					c.compareRoutes(m, live, wanted, object)
				}
			}
		}
	}
}

func (c *serviceChecker) compareRoutes(service *invariants.Manifest, live, wanted *corev1.Service, freshWorkload kube.Object) {
	key, subject := kube.KeyOf(freshWorkload), kube.KeyOf(live).String()
	m, template := c.Updater.Manifest(key), kube.TemplateOf(c.Get(key))
	if m == nil || template == nil || !m.Applied {
		return
	}
	c.Checked(subject)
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
		if has == "nothing" && slices.ContainsFunc(c.routes[nameOf(live)], func(r *route) bool { return r.port == name && r.cut != 0 }) {
			continue // reported as cut
		}
		causes := []sim.EventID{m.Written, service.Written}
		c.Report(c.Excused(invariants.Finding{
			Warning: m.CreateOnly, Subject: subject, Topic: name, Causes: causes, Since: c.SinceLatest(causes),
			Message: fmt.Sprintf("port %s reaches %s in %s, where a fresh install reaches %s", name, has, key, want),
			Advice:  "The update left the Service or the workload different from its manifest. Delete the one that differs: it is made again, clean.",
		}))
	}
}
