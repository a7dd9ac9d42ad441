package rules

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/upsim/upsim/internal/fieldpath"
)

// rule gives what a field must be after a merge. Nil is an absent field.
type rule func(live, wanted any) any

func overwritten(_, wanted any) any { return wanted }

func ifSet(live, wanted any) any {
	if wanted == nil || wanted == "" {
		return live
	}
	return wanted
}

// added sets the manifest's keys of a map, and removes none.
func added(live, wanted any) any {
	merged, _ := live.(tree)
	if keys, _ := wanted.(tree); len(keys) > 0 {
		merged = cloned(merged)
		maps.Copy(merged, keys)
		return merged
	}
	return live
}

// fields has a rule for each list of names. Other fields keep their live values.
type fields map[string]rule

func (f fields) merge(live, wanted any) any {
	merged, _ := live.(tree)
	merged = cloned(merged)
	for names, rule := range f { // any order
		for name := range strings.FieldsSeq(names) {
			if merged[name] = rule(merged[name], at(wanted, name)); merged[name] == nil {
				delete(merged, name)
			}
		}
	}
	return merged
}

// ifBoth is for a part that is overwritten whole if either side lacks it.
func (f fields) ifBoth(live, wanted any) any {
	if live == nil || wanted == nil {
		return wanted
	}
	return f.merge(live, wanted)
}

// keyed merges a list in the live order, and appends what is new. Unlisted entries go, unless they are kept.
func keyed(key func(entry any) any, entry rule, kept bool) rule {
	return func(live, wanted any) any {
		var merged list
		rest := slices.Clone(entries(wanted))
		for _, old := range entries(live) {
			if i := slices.IndexFunc(rest, func(other any) bool { return key(other) == key(old) }); i >= 0 {
				merged = append(merged, entry(old, rest[i]))
				rest = slices.Delete(rest, i, i+1)
			} else if kept {
				merged = append(merged, old)
			}
		}
		if merged = append(merged, rest...); len(merged) == 0 {
			return nil
		}
		return merged
	}
}

func by(name string) func(any) any { return func(entry any) any { return at(entry, name) } }

func byValue(entry any) any { return fmt.Sprint(entry) }

func byPort(number string) func(any) any {
	return func(port any) any { return ifSet(fmt.Sprint(at(port, number), at(port, "protocol")), at(port, "name")) }
}

var (
	addedValues = keyed(byValue, overwritten, true)
	metadata    = fields{"labels annotations": added, "ownerReferences": keyed(by("uid"), overwritten, true)}.merge
	seLinux     = fields{"user role type level": ifSet}.ifBoth

	container = fields{
		"image workingDir": ifSet, "command args env envFrom": overwritten, "resources": fields{"limits requests": overwritten}.merge,
		"ports": keyed(byPort("containerPort"), overwritten, false), "volumeMounts": keyed(by("mountPath"), overwritten, false),
		"livenessProbe readinessProbe": fields{
			"exec httpGet tcpSocket grpc initialDelaySeconds timeoutSeconds periodSeconds successThreshold failureThreshold": overwritten,
		}.ifBoth,
		"securityContext": fields{
			"privileged runAsUser runAsNonRoot readOnlyRootFilesystem allowPrivilegeEscalation seccompProfile": overwritten,
			"capabilities": fields{"add drop": addedValues}.ifBoth, "seLinuxOptions": seLinux,
		}.ifBoth,
	}.merge
	template = fields{"metadata": metadata, "spec": fields{
		"containers initContainers": keyed(by("name"), container, false), "volumes": keyed(by("name"), overwritten, false),
		"hostNetwork hostUsers automountServiceAccountToken shareProcessNamespace priority dnsPolicy terminationGracePeriodSeconds": overwritten,
		"restartPolicy serviceAccountName priorityClassName affinity":                                                               ifSet, "nodeSelector": added, "tolerations": addedValues,
		"securityContext": podSecurity,
	}.merge}.merge
	job = fields{
		"parallelism completions activeDeadlineSeconds manualSelector ttlSecondsAfterFinished podFailurePolicy backoffLimit completionMode suspend": overwritten,
		"template": template,
	}.merge
)

func podSecurity(live, wanted any) any {
	if stored, _ := live.(tree); len(stored) == 0 {
		return ifSet(live, wanted)
	}
	return fields{
		"runAsUser runAsGroup runAsNonRoot fsGroup seccompProfile": overwritten,
		"supplementalGroups": addedValues, "sysctls": keyed(by("name"), overwritten, true), "seLinuxOptions": seLinux,
	}.ifBoth(live, wanted)
}

// overlaid sets all that the manifest sets, at any depth.
func overlaid(live, wanted any) any {
	switch wanted := wanted.(type) {
	case tree:
		all := fields{}
		for name := range wanted { // any order
			all[name] = overlaid
		}
		return all.merge(live, wanted)
	case list:
		merged := append(slices.Clone(entries(live)), make(list, max(len(wanted)-len(entries(live)), 0))...)
		for i := range wanted {
			merged[i] = overlaid(merged[i], wanted[i])
		}
		return merged
	}
	return ifSet(live, wanted)
}

func spec(f fields) fields { return fields{"spec": f.merge} }

// mergers has the kinds with a merger of their own, without the metadata that all of them merge.
var mergers = map[string]fields{
	"Deployment.apps": spec(fields{
		"replicas strategy selector paused minReadySeconds": overwritten, "revisionHistoryLimit progressDeadlineSeconds": ifSet, "template": template,
	}),
	"DaemonSet.apps": spec(fields{"selector": overwritten, "template": template}),
	"Job.batch":      {"spec": job},
	"CronJob.batch": spec(fields{
		"schedule timeZone startingDeadlineSeconds concurrencyPolicy suspend successfulJobsHistoryLimit failedJobsHistoryLimit": overwritten,
		"jobTemplate": fields{"metadata": metadata, "spec": job}.merge,
	}),
	"Service":        spec(fields{"ports": keyed(byPort("port"), overwritten, false), "type selector": overwritten}),
	"ConfigMap":      {"data binaryData": added},
	"ServiceAccount": {"automountServiceAccountToken": overwritten},
	"Namespace":      {},

	"Pod": {"spec": overlaid}, "PersistentVolume": {"spec": overlaid}, "PersistentVolumeClaim": {"spec": overlaid},

	"Role.rbac.authorization.k8s.io":               {"rules": overwritten},
	"ClusterRole.rbac.authorization.k8s.io":        {"rules aggregationRule": overwritten},
	"RoleBinding.rbac.authorization.k8s.io":        {"subjects roleRef": overwritten},
	"ClusterRoleBinding.rbac.authorization.k8s.io": {"subjects roleRef": overwritten},

	"CustomResourceDefinition.apiextensions.k8s.io":               {"spec": overwritten},
	"ValidatingWebhookConfiguration.admissionregistration.k8s.io": {"webhooks": overwritten},

	"ClusterOperator.config.openshift.io": {},
	"OperatorGroup.operators.coreos.com":  {"spec": overwritten},
	"ImageStream.image.openshift.io": spec(fields{
		"tags": keyed(by("name"), fields{"from importPolicy": overwritten}.merge, true),
		"lookupPolicy": func(live, wanted any) any {
			if local := at(wanted, "local") == true; local != (at(live, "local") == true) {
				return with(live, "local", local)
			}
			return live
		},
	}),
}

// boundKinds are merged as they are written, since the cluster completes their specs.
var boundKinds = []string{"Pod", "PersistentVolume", "PersistentVolumeClaim"}

const constraintsKind = "SecurityContextConstraints.security.openshift.io"

// merged returns what an update of a live object must send, given the manifest with its defaults.
func merged(kind string, live, wanted tree) tree {
	if body, own := mergers[kind]; own {
		live = with(live, "metadata", metadata(live["metadata"], wanted["metadata"]))
		return body.merge(live, keepingInjected(live, wanted)).(tree)
	}
	result, same := maps.Clone(live), len(bodyOf(live)) == len(bodyOf(wanted))
	if kind == constraintsKind {
		maps.DeleteFunc(result, func(name string, _ any) bool { return slices.Contains(bodyOf(live), name) })
	}
	for _, name := range bodyOf(wanted) {
		result[name], same = wanted[name], same && fieldpath.Equal(live[name], wanted[name])
	}
	if kind == constraintsKind {
		result["metadata"] = metadata(live["metadata"], wanted["metadata"])
	} else if !same {
		result["metadata"] = fields{"labels annotations ownerReferences": overwritten}.merge(live["metadata"], wanted["metadata"])
	}
	return result
}

func bodyOf(object tree) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(object)), func(name string) bool {
		return name == "apiVersion" || name == "kind" || name == "metadata" || name == "status"
	})
}

// keepingInjected gives a manifest what the server, or another controller, has put into the live object.
func keepingInjected(live, wanted tree) tree {
	const conversion = "spec.conversion.webhook.clientConfig"
	if wanted["aggregationRule"] != nil {
		return with(wanted, "rules", live["rules"])
	}
	if at(wanted, "spec.preserveUnknownFields") == false {
		wanted = with(wanted, "spec.preserveUnknownFields", at(live, "spec.preserveUnknownFields"))
	}
	if annotations, _ := at(live, "metadata.annotations").(tree); annotations["service.beta.openshift.io/inject-cabundle"] != "true" {
		return wanted
	}
	if bundle := at(live, conversion+".caBundle"); bundle != nil && at(wanted, conversion) != nil {
		return with(wanted, conversion+".caBundle", bundle)
	}
	if stored := entries(live["webhooks"]); len(stored) > 0 {
		hooks := slices.Clone(entries(wanted["webhooks"]))
		for i := range hooks {
			hooks[i] = with(hooks[i], "clientConfig.caBundle", at(stored[0], "clientConfig.caBundle"))
		}
		return with(wanted, "webhooks", hooks)
	}
	return wanted
}
