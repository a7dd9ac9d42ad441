package openshift

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/upsim/upsim/cluster/kube"
	"github.com/upsim/upsim/internal/fieldpath"
	"github.com/upsim/upsim/orchestrator/payload"
	"github.com/upsim/upsim/scenarios/internal/invariants"
)

// This file is what OpenShift's cluster-version operator promises of each field,
// written down apart from the code that merges.

// fieldVerdict is what it means that a field differs from a fresh install.
type fieldVerdict int

const (
	// drifts is for a field that an update is not expected to bring over.
	drifts fieldVerdict = iota
	// diverges is for one that it must.
	diverges
	// ignored is for one that the server allocates or a controller adds.
	ignored
)

// promises lists fields by how they are merged. Each stands for all below it.
// A field that is not listed is set only when its object is created.
type promises struct {
	// overwritten fields follow the manifest, additive ones never lose an entry,
	// and conditional ones follow it only if it sets them.
	overwritten, additive, conditional []string
	// templates is where the pod template is.
	template string
}

var (
	metadataFields = []string{"metadata.labels", "metadata.annotations"}
	jobFields      = []string{
		"parallelism", "completions", "activeDeadlineSeconds", "manualSelector", "ttlSecondsAfterFinished",
		"podFailurePolicy", "backoffLimit", "completionMode", "suspend",
	}
	probeFields = []string{"exec", "httpGet", "tcpSocket", "grpc", "initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"}
)

// typedKinds are the kinds with a merger of their own.
var typedKinds = map[string]promises{
	"Deployment.apps": {
		overwritten: below("spec", "replicas", "strategy", "selector", "paused", "minReadySeconds"),
		conditional: below("spec", "revisionHistoryLimit", "progressDeadlineSeconds"),
		template:    "spec.template.",
	},
	"DaemonSet.apps": {overwritten: []string{"spec.selector"}, template: "spec.template."},
	"Job.batch":      {overwritten: below("spec", jobFields...), template: "spec.template."},
	"CronJob.batch": {
		overwritten: append(below("spec.jobTemplate.spec", jobFields...), below("spec", "schedule", "timeZone", "startingDeadlineSeconds",
			"concurrencyPolicy", "suspend", "successfulJobsHistoryLimit", "failedJobsHistoryLimit")...),
		template: "spec.jobTemplate.spec.template.",
	},
	"Service":                               {overwritten: below("spec", "ports", "type", "selector")},
	"ConfigMap":                             {additive: []string{"data", "binaryData"}},
	"ServiceAccount":                        {overwritten: []string{"automountServiceAccountToken"}},
	"Namespace":                             {},
	"Role.rbac.authorization.k8s.io":        {overwritten: []string{"rules"}},
	"ClusterRole.rbac.authorization.k8s.io": {overwritten: []string{"rules", "aggregationRule"}},
	"RoleBinding.rbac.authorization.k8s.io": {overwritten: []string{"subjects", "roleRef"}},

	"ClusterRoleBinding.rbac.authorization.k8s.io":                {overwritten: []string{"subjects", "roleRef"}},
	"CustomResourceDefinition.apiextensions.k8s.io":               {overwritten: []string{"spec"}},
	"ValidatingWebhookConfiguration.admissionregistration.k8s.io": {overwritten: []string{"webhooks"}},
	"OperatorGroup.operators.coreos.com":                          {overwritten: []string{"spec"}},
	"ImageStream.image.openshift.io":                              {additive: []string{"spec.lookupPolicy.local", "spec.tags[].from", "spec.tags[].importPolicy"}},
}

var podTemplate = promises{
	overwritten: append(
		below("spec", "hostNetwork", "hostUsers", "automountServiceAccountToken", "shareProcessNamespace", "priority", "dnsPolicy",
			"terminationGracePeriodSeconds", "volumes"),
		below("spec.securityContext", "runAsUser", "runAsGroup", "runAsNonRoot", "fsGroup", "seccompProfile")...),
	additive:    below("spec", "nodeSelector", "securityContext.sysctls", "securityContext.seLinuxOptions"),
	conditional: below("spec", "restartPolicy", "serviceAccountName", "priorityClassName", "affinity"),
}

var container = promises{
	overwritten: slices.Concat(
		[]string{"command", "args", "resources.limits", "resources.requests", "env", "envFrom", "ports", "volumeMounts"},
		below("livenessProbe", probeFields...), below("readinessProbe", probeFields...),
		below("securityContext", "privileged", "runAsUser", "runAsNonRoot", "readOnlyRootFilesystem", "allowPrivilegeEscalation", "seccompProfile")),
	additive: []string{"image", "workingDir", "securityContext.seLinuxOptions"},
}

// wholeInContainer are the parts of a container that must come and go with the manifest's.
var wholeInContainer = []string{"", "livenessProbe", "readinessProbe", "securityContext", "securityContext.capabilities", "securityContext.seLinuxOptions"}

// allocated are the fields that the server or a controller fills in, on any kind that has them.
var allocated = slices.Concat(
	below("spec", "clusterIP", "clusterIPs", "healthCheckNodePort", "volumeName", "claimRef", "finalizers", "nodeName"),
	[]string{"metadata.annotations[deployment.kubernetes.io/revision]", "metadata.annotations[deprecated.daemonset.template.generation]"},
)

var proxyVariable = regexp.MustCompile(`\.env\[(HTTP|HTTPS|NO)_PROXY]`)

func below(parent string, names ...string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = parent + "." + name
	}
	return paths
}

// judgeField says what a difference between a live object and a fresh one means.
func judgeField(m *payload.Manifest, live, fresh kube.Object, d fieldpath.Difference) fieldVerdict {
	if filledIn(m, live, d) {
		return ignored
	}
	kind, typed := typedKinds[invariants.KindOf(m.Key).String()]
	if !typed {
		// The generic merger replaces the top-level fields that the manifest has, and
		// writes metadata only along with those.
		top := d.Path[:strings.IndexAny(d.Path+".", ".[")]
		if top == "data" && d.New != "" && m.Object.Object["stringData"] != nil || top != "metadata" && m.Object.Object[top] != nil {
			return diverges
		}
		return drifts
	}
	if path, ok := strings.CutPrefix(d.Path, kind.template); ok && kind.template != "" {
		return judgeTemplate(field(m.Object, strings.Split(strings.TrimSuffix(kind.template, "."), ".")...), live, fresh, path, d)
	}
	path := d.Path
	if before, rest, ok := strings.Cut(path, "spec.tags["); ok && before == "" {
		if _, rest, _ = strings.Cut(rest, "]"); rest == "" && d.New != "" {
			return diverges
		}
		path = "spec.tags[]" + rest
	}
	return kind.judge(m.Object, path, d)
}

func (p promises) judge(manifest any, path string, d fieldpath.Difference) fieldVerdict {
	if invariants.Under(path, p.overwritten...) || d.New != "" && (invariants.Under(path, p.additive...) || invariants.Under(path, metadataFields...)) {
		return diverges
	}
	for _, name := range p.conditional {
		if invariants.Under(path, name) && field(manifest, strings.Split(name, ".")...) != nil {
			return diverges
		}
	}
	return drifts
}

func judgeTemplate(manifest any, live, fresh kube.Object, path string, d fieldpath.Difference) fieldVerdict {
	switch {
	case path == "spec.serviceAccount":
		return ignored // an alias of serviceAccountName
	case invariants.Under(path, "spec.containers", "spec.initContainers"):
		_, rest, _ := strings.Cut(path, "]")
		if rest = strings.TrimPrefix(rest, "."); slices.Contains(wholeInContainer, rest) {
			return diverges
		}
		return container.judge(nil, rest, d)
	case invariants.Under(path, "spec.tolerations"):
		// They are added whole, so an edited one stays beside its new form.
		have := kube.TemplateOf(live).Spec.Tolerations
		for _, want := range kube.TemplateOf(fresh).Spec.Tolerations {
			if !slices.ContainsFunc(have, func(t corev1.Toleration) bool { return equality.Semantic.DeepEqual(t, want) }) {
				return diverges
			}
		}
		return drifts
	}
	return podTemplate.judge(manifest, path, d)
}

// filledIn reports whether a difference is in what the manifest leaves to the cluster.
func filledIn(m *payload.Manifest, live kube.Object, d fieldpath.Difference) bool {
	switch invariants.KindOf(m.Key) {
	case kube.Jobs.GroupKind:
		if strings.Contains(d.Path, "controller-uid") {
			return true
		}
	case kube.ClusterRoles.GroupKind:
		return invariants.Under(d.Path, "rules") && m.Object.Object["aggregationRule"] != nil
	case kube.Claims.GroupKind, kube.Volumes.GroupKind:
		if strings.HasPrefix(d.Path, "metadata.annotations[") && strings.Contains(d.Path, "kubernetes.io/") && d.New == "" ||
			d.Path == "spec.storageClassName" && field(m.Object, "spec", "storageClassName") == nil {
			return true
		}
	case kube.Pods.GroupKind:
		return !invariants.Under(d.Path, metadataFields...) && !strings.HasSuffix(d.Path, ".image")
	case kube.Services.GroupKind:
		if strings.HasSuffix(d.Path, ".nodePort") {
			return !slices.ContainsFunc(list(m.Object, "spec", "ports"), func(port any) bool {
				return strconv.Itoa(number(port, "nodePort")) == cmp.Or(d.New, "none") && d.New != "0"
			})
		}
	}
	// The fresh install's cluster has no proxy.
	if annotation(m, "config.openshift.io/inject-proxy") != "" && proxyVariable.MatchString(d.Path) {
		return true
	}
	return invariants.Under(d.Path, allocated...) || strings.HasSuffix(d.Path, ".caBundle") && live.GetAnnotations()["service.beta.openshift.io/inject-cabundle"] == "true"
}
