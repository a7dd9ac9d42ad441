package generate

import "slices"

// fromField stands for a variable that takes its value from the pod.
const fromField = "metadata.name"

var (
	portNames   = []string{"metrics", "https", "health", "grpc"}
	volumeNames = []string{"config", "certs", "scratch", "token"}

	probe = oneOf{
		tree{"httpGet": tree{"path": "/healthz", "port": int64(8443)}},
		tree{"httpGet": tree{"path": "/healthz", "port": int64(8443)}, "timeoutSeconds": int64(5)},
		tree{"tcpSocket": tree{"port": int64(8443)}, "periodSeconds": int64(20), "failureThreshold": int64(5)},
		tree{"exec": tree{"command": list{"true"}}, "initialDelaySeconds": int64(10)},
		tree{"grpc": tree{"port": int64(8443)}, "successThreshold": int64(1)},
	}
	seLinux = oneOf{tree{"level": "s0"}, tree{"type": "spc_t"}, tree{"user": "system_u", "role": "system_r"}}
	seccomp = oneOf{tree{"type": "RuntimeDefault"}, tree{"type": "Unconfined"}}

	container = record{
		{"image", oneOf{"app:$VERSION", "app:$VERSION", "app:$VERSION", "pinned:1"}},
		{"command", seldom(oneOf{list{"serve"}, list{"serve", "--fast"}})},
		{"args", seldom(oneOf{list{"-v=2"}, list{"-v=4", "--tls"}})},
		{"workingDir", seldom(oneOf{"/srv", "/tmp"})},
		{"imagePullPolicy", seldom(oneOf{"Always", "IfNotPresent"})},
		// Requests stay small, so that every workload fits on any one node.
		{"resources", seldom(oneOf{
			tree{"requests": tree{"cpu": "10m"}}, tree{"requests": tree{"cpu": "0.02", "memory": "50Mi"}}, tree{"limits": tree{"memory": "64Mi"}},
		})},
		{"env", maybe{keyed{key: "name", names: []string{"LEVEL", "MODE", "POD"}, fewest: 1, most: 2, entry: record{{"value", oneOf{"1", "2", fromField}}}}, 2}},
		{"envFrom", seldom(oneOf{list{tree{"configMapRef": tree{"name": "settings"}}}, list{tree{"secretRef": tree{"name": "keys"}}}})},
		{"ports", keyed{key: "name", names: portNames, most: 2, entry: record{
			{"containerPort", numbers(0, 1, 2)}, {"protocol", seldom(oneOf{"TCP"})}, {"unnamed", seldom(oneOf{true})},
		}}},
		{"volumeMounts", keyed{key: "mountPath", names: []string{"/etc/a", "/etc/b", "/var/c"}, most: 2, entry: record{
			{"name", numbers(0, 0, 1)}, {"readOnly", seldom(either)},
		}}},
		{"readinessProbe", maybe{probe, 2}},
		{"livenessProbe", seldom(probe)},
		{"startupProbe", maybe{probe, 5}},
		{"securityContext", often(record{
			{"runAsUser", often(numbers(1000, 2000))}, {"runAsGroup", seldom(numbers(1000, 2000))}, {"runAsNonRoot", seldom(either)},
			{"privileged", seldom(oneOf{false})}, {"readOnlyRootFilesystem", often(either)}, {"allowPrivilegeEscalation", often(either)},
			{"capabilities", often(oneOf{tree{"drop": list{"ALL"}}, tree{"add": list{"NET_RAW"}}, tree{"drop": list{"MKNOD"}}})},
			{"seLinuxOptions", often(seLinux)}, {"seccompProfile", seldom(seccomp)},
		})},
	}

	podSpec = record{
		{"containers", keyed{key: "name", names: []string{"operator", "proxy", "agent"}, fewest: 1, most: 2, entry: container}},
		{"initContainers", seldom(keyed{key: "name", names: []string{"prepare", "migrate"}, fewest: 1, most: 2, entry: record{{"image", "init:$VERSION"}}})},
		{"volumes", keyed{key: "name", names: volumeNames, most: 2, entry: record{{"source", oneOf{
			tree{}, tree{"emptyDir": tree{}}, tree{"configMap": tree{"name": "settings"}}, tree{"secret": tree{"secretName": "keys", "defaultMode": int64(256)}},
			tree{"hostPath": tree{"path": "/etc/pki"}}, tree{"projected": tree{"sources": list{tree{"serviceAccountToken": tree{"path": "token"}}}}},
			tree{"projected": tree{"defaultMode": int64(256), "sources": list{tree{"serviceAccountToken": tree{"path": "token"}}}}},
			tree{"projected": tree{"sources": list{tree{"configMap": tree{"name": "settings"}}}}},
			tree{"downwardAPI": tree{"items": list{tree{"path": "name", "fieldRef": tree{"apiVersion": "v1", "fieldPath": "metadata.name"}}}}},
		}}}}},
		// Selectors add up over releases, so each of these holds on every node.
		{"nodeSelector", seldom(oneOf{tree{"kubernetes.io/os": "linux"}, tree{"beta.kubernetes.io/os": "linux"}})},
		{"tolerations", maybe{oneOf{
			list{tree{"key": "node-role.kubernetes.io/master", "operator": "Exists"}},
			list{tree{"key": "dedicated", "value": "infra", "effect": "NoSchedule"}},
			list{tree{"key": "maintenance", "operator": "Exists", "effect": "NoSchedule"}, tree{"key": "maintenance", "operator": "Exists", "effect": "NoExecute"}},
			list{tree{"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": int64(120)}},
			list{tree{"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": int64(200)}},
		}, 2}},
		{"affinity", seldom(oneOf{preferZone("a"), preferZone("b")})},
		{"hostNetwork", seldom(either)},
		{"hostUsers", maybe{oneOf{true}, 5}},
		{"imagePullSecrets", maybe{oneOf{list{tree{"name": "keys"}}}, 5}},
		{"automountServiceAccountToken", seldom(either)},
		{"shareProcessNamespace", maybe{either, 4}},
		{"restartPolicy", maybe{oneOf{"Always"}, 5}},
		{"dnsPolicy", seldom(oneOf{"Default", "ClusterFirst"})},
		{"terminationGracePeriodSeconds", seldom(numbers(0, 5, 120))},
		{"serviceAccountName", seldom(oneOf{"default", operatorAccount})},
		{"securityContext", seldom(record{
			{"runAsUser", often(numbers(1000, 2000))}, {"runAsGroup", seldom(numbers(1000, 2000))}, {"runAsNonRoot", often(either)},
			{"fsGroup", seldom(numbers(1000, 2000))}, {"seccompProfile", seldom(seccomp)}, {"seLinuxOptions", seldom(seLinux)},
			{"supplementalGroups", seldom(oneOf{list{int64(5)}, list{int64(6), int64(7)}})},
			{"sysctls", seldom(oneOf{list{tree{"name": "kernel.shm_rmid_forced", "value": "0"}}, list{tree{"name": "kernel.shm_rmid_forced", "value": "1"}}})},
		})},
	}
)

func preferZone(zone string) tree {
	term := tree{"matchExpressions": list{tree{"key": zoneLabel, "operator": "In", "values": list{zone}}}}
	return tree{"nodeAffinity": tree{"preferredDuringSchedulingIgnoredDuringExecution": list{tree{"weight": int64(1), "preference": term}}}}
}

// finishPod turns a drawn pod spec into a valid one. Its port numbers begin at
// firstPort, so that no two workloads ask for the same port of a node.
func finishPod(drawn any, firstPort int64) tree {
	var volumes, containers list
	for _, volume := range entriesAt(drawn, "volumes") {
		volumes = append(volumes, with(at(volume, "source"), "name", at(volume, "name")))
	}
	var taken []any
	for _, each := range entriesAt(drawn, "containers") {
		var env, ports, mounts list
		for _, variable := range entriesAt(each, "env") {
			if at(variable, "value") == fromField {
				variable = tree{"name": at(variable, "name"), "valueFrom": tree{"fieldRef": tree{"fieldPath": fromField}}}
			}
			env = append(env, variable)
		}
		for _, port := range entriesAt(each, "ports") {
			if name := at(port, "name"); !slices.Contains(taken, name) {
				taken = append(taken, name)
				port = with(port, "containerPort", firstPort+10*int64(slices.Index(portNames, name.(string)))+at(port, "containerPort").(int64))
				if at(port, "unnamed") != nil {
					port = with(with(port, "unnamed", nil), "name", nil)
				}
				ports = append(ports, port)
			}
		}
		for _, mount := range entriesAt(each, "volumeMounts") {
			if len(volumes) > 0 {
				mounts = append(mounts, with(mount, "name", at(volumes[int(at(mount, "name").(int64))%len(volumes)], "name")))
			}
		}
		containers = append(containers, with(with(with(each, "env", orNil(env)), "ports", orNil(ports)), "volumeMounts", orNil(mounts)))
	}
	return with(with(drawn, "containers", containers), "volumes", orNil(volumes))
}

// movePort hands one container's port to another, as adding a proxy does.
func movePort(s source, pod any) any {
	containers := slices.Clone(entriesAt(pod, "containers"))
	from := s.between(0, len(containers)-1)
	to, ports := (from+1)%len(containers), entriesAt(containers[from], "ports")
	if from == to || len(ports) == 0 {
		return pod
	}
	last := len(ports) - 1
	kept := slices.DeleteFunc(slices.Clone(entriesAt(containers[to], "ports")), func(port any) bool { return at(port, "name") == at(ports[last], "name") })
	containers[from] = with(containers[from], "ports", orNil(ports[:last]))
	containers[to] = with(containers[to], "ports", append(kept, ports[last]))
	return with(pod, "containers", containers)
}

func namedPorts(pod any) []any {
	var names, taken []any
	for _, each := range entriesAt(pod, "containers") {
		for _, port := range entriesAt(each, "ports") {
			if !slices.Contains(taken, at(port, "name")) && at(port, "unnamed") == nil {
				names = append(names, at(port, "name"))
			}
			taken = append(taken, at(port, "name"))
		}
	}
	return names
}
