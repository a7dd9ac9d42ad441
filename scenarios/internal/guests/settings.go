package guests

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/scenarios/internal/guests/wire"
)

// describe says what a guest may know of its pod.
func (g *guest) describe(pod *corev1.Pod, view kube.View) wire.Pod {
	described := wire.Pod{Namespace: pod.Namespace, Name: pod.Name, Node: pod.Spec.NodeName, ServiceAccount: cmp.Or(pod.Spec.ServiceAccountName, "default")}
	if !g.PodSettings {
		return described
	}
	container := g.container(pod)
	variables := environment(pod, container, view)
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		// These would lead a client to a real cluster.
		if name != "KUBECONFIG" && !strings.HasPrefix(name, "KUBERNETES_SERVICE_") {
			described.Env = append(described.Env, name+"="+variables[name])
		}
	}
	// The guest takes the place of the command's first word.
	for _, word := range slices.Concat(container.Command[min(1, len(container.Command)):], container.Args) {
		described.Args = append(described.Args, expand(word, variables))
	}
	return described
}

func environment(pod *corev1.Pod, container *corev1.Container, view kube.View) map[string]string {
	configMap := func(name string) map[string]string {
		if found := kube.ConfigMaps.Get(view, pod.Namespace, name); found != nil {
			return found.Data
		}
		return nil
	}
	secret := func(name string) map[string]string {
		data := map[string]string{}
		if found := kube.Secrets.Get(view, pod.Namespace, name); found != nil {
			for key, value := range found.Data { // any order
				data[key] = string(value)
			}
		}
		return data
	}
	variables := map[string]string{"HOSTNAME": cmp.Or(pod.Spec.Hostname, pod.Name)}
	for _, source := range container.EnvFrom {
		var data map[string]string
		if source.ConfigMapRef != nil {
			data = configMap(source.ConfigMapRef.Name)
		} else if source.SecretRef != nil {
			data = secret(source.SecretRef.Name)
		}
		for key, value := range data { // any order
			variables[source.Prefix+key] = value
		}
	}
	for _, variable := range container.Env {
		var value string
		var known bool
		switch from := variable.ValueFrom; {
		case from == nil:
			value, known = expand(variable.Value, variables), true
		case from.FieldRef != nil:
			value, known = field(pod, from.FieldRef.FieldPath), true
		case from.ConfigMapKeyRef != nil:
			value, known = configMap(from.ConfigMapKeyRef.Name)[from.ConfigMapKeyRef.Key]
		case from.SecretKeyRef != nil:
			value, known = secret(from.SecretKeyRef.Name)[from.SecretKeyRef.Key]
		}
		if known {
			variables[variable.Name] = value
		}
	}
	return variables
}

// field is a value of the downward API.
func field(pod *corev1.Pod, path string) string {
	path, key, _ := strings.Cut(strings.TrimSuffix(path, "']"), "['")
	return map[string]string{
		"metadata.name": pod.Name, "metadata.namespace": pod.Namespace, "metadata.uid": string(pod.UID),
		"metadata.labels": pod.Labels[key], "metadata.annotations": pod.Annotations[key],
		"spec.nodeName": pod.Spec.NodeName, "spec.serviceAccountName": pod.Spec.ServiceAccountName,
		"status.hostIP": pod.Status.HostIP, "status.hostIPs": pod.Status.HostIP, "status.podIP": pod.Status.PodIP, "status.podIPs": pod.Status.PodIP,
	}[path]
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand replaces $(NAME) as the kubelet does: an unknown name stays, and $$ is a dollar.
func expand(text string, variables map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(found string) string {
		if found == "$$" {
			return "$"
		}
		if value, known := variables[found[2:len(found)-1]]; known {
			return value
		}
		return found
	})
}
