package gaps

import (
	"fmt"
	"reflect"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
)

// gap is something that the model leaves out, and what is assumed in its place.
type gap struct {
	assumption string
	// decisive is set if it could change where or whether a new pod runs. A run
	// in which the workload got a new pod is then inconclusive.
	decisive bool
	// unless is the value of a field that needs no assumption, besides its zero.
	unless string
}

// fields classes every field of one type. The first two lists have names with spaces between them.
type fields struct {
	modelled, noBearing string
	gaps                map[string]gap
}

var (
	indexes  = gap{assumption: "completion indexes are not simulated: any pod's success counts, and so does any pod's failure", unless: "NonIndexed"}
	policies = gap{assumption: "its failure and success policies are not simulated: only backoffLimit counts"}
	gangs    = gap{assumption: "scheduling in groups is not simulated: its pods are placed one by one", decisive: true}
)

// classes is the closed list of what the model makes of the kinds that it simulates.
var classes = map[reflect.Type]fields{
	reflect.TypeFor[corev1.PodSpec](): {
		modelled: "volumes initContainers containers restartPolicy terminationGracePeriodSeconds nodeSelector serviceAccountName serviceAccount " +
			"automountServiceAccountToken nodeName hostNetwork hostPID hostIPC securityContext affinity tolerations priorityClassName priority " +
			"readinessGates runtimeClassName preemptionPolicy overhead topologySpreadConstraints os hostUsers resources",
		noBearing: "ephemeralContainers dnsPolicy shareProcessNamespace imagePullSecrets hostname subdomain hostAliases dnsConfig enableServiceLinks " +
			"setHostnameAsFQDN hostnameOverride",
		gaps: map[string]gap{
			"activeDeadlineSeconds": {assumption: "a pod's activeDeadlineSeconds is not simulated: its pods run on"},
			"schedulerName":         {assumption: "its scheduler is not simulated: the default one places its pods", decisive: true, unless: corev1.DefaultSchedulerName},
			"resourceClaims":        {assumption: "dynamic resource claims are not simulated: every node is assumed to satisfy them", decisive: true},
			"schedulingGates":       {assumption: "what lifts its scheduling gates is not run: its new pods are assumed to wait for ever", decisive: true},
			"schedulingGroup":       gangs,
			"evictionResponders":    {assumption: "eviction responders are not run: its pods are evicted as any others", decisive: true},
		},
	},
	reflect.TypeFor[corev1.Container](): {
		modelled:  "name image command args ports envFrom env resources restartPolicy volumeMounts readinessProbe startupProbe lifecycle imagePullPolicy securityContext",
		noBearing: "workingDir resizePolicy volumeDevices livenessProbe terminationMessagePath terminationMessagePolicy stdin stdinOnce tty restartPolicyRules",
	},
	reflect.TypeFor[corev1.NodeSpec](): {
		modelled: "providerID unschedulable taints", noBearing: "podCIDR podCIDRs configSource externalID",
		gaps: map[string]gap{"podPreemptionPolicy": {assumption: "a node's preemption policy is not simulated: the scheduler preempts as elsewhere"}},
	},
	reflect.TypeFor[corev1.ServiceSpec](): {
		modelled: "ports selector clusterIP clusterIPs type externalName externalTrafficPolicy healthCheckNodePort publishNotReadyAddresses allocateLoadBalancerNodePorts",
		noBearing: "externalIPs sessionAffinity loadBalancerIP loadBalancerSourceRanges sessionAffinityConfig ipFamilies ipFamilyPolicy loadBalancerClass " +
			"internalTrafficPolicy trafficDistribution",
	},
	reflect.TypeFor[corev1.PersistentVolumeClaimSpec](): {
		modelled: "accessModes selector resources volumeName storageClassName volumeMode", noBearing: "dataSource dataSourceRef volumeAttributesClassName",
	},
	reflect.TypeFor[corev1.PersistentVolumeSpec](): {
		modelled: "capacity accessModes claimRef persistentVolumeReclaimPolicy storageClassName volumeMode nodeAffinity", noBearing: "mountOptions volumeAttributesClassName",
	},
	reflect.TypeFor[appsv1.DeploymentSpec](): {modelled: "replicas selector template strategy minReadySeconds revisionHistoryLimit paused progressDeadlineSeconds"},
	reflect.TypeFor[appsv1.ReplicaSetSpec](): {modelled: "replicas minReadySeconds selector template"},
	reflect.TypeFor[appsv1.DaemonSetSpec]():  {modelled: "selector template updateStrategy minReadySeconds revisionHistoryLimit"},
	reflect.TypeFor[appsv1.StatefulSetSpec](): {
		modelled: "replicas selector template volumeClaimTemplates serviceName podManagementPolicy updateStrategy revisionHistoryLimit minReadySeconds " +
			"persistentVolumeClaimRetentionPolicy ordinals",
	},
	reflect.TypeFor[appsv1.RollingUpdateStatefulSetStrategy](): {
		modelled: "partition", gaps: map[string]gap{"maxUnavailable": {assumption: "maxUnavailable is not simulated: it rolls one pod at a time", unless: "1"}},
	},
	reflect.TypeFor[batchv1.JobSpec](): {
		modelled: "parallelism completions activeDeadlineSeconds backoffLimit selector manualSelector template ttlSecondsAfterFinished suspend", noBearing: "podReplacementPolicy",
		gaps: map[string]gap{
			"podFailurePolicy": policies, "successPolicy": policies, "completionMode": indexes, "backoffLimitPerIndex": indexes, "maxFailedIndexes": indexes, "scheduling": gangs,
			"managedBy": {assumption: "the controller that manages it is not run: it runs as any other Job", unless: batchv1.JobControllerName},
		},
	},
	reflect.TypeFor[batchv1.CronJobSpec](): {
		modelled: "schedule timeZone startingDeadlineSeconds concurrencyPolicy suspend jobTemplate successfulJobsHistoryLimit failedJobsHistoryLimit",
	},
	reflect.TypeFor[policyv1.PodDisruptionBudgetSpec](): {modelled: "minAvailable selector maxUnavailable unhealthyPodEvictionPolicy"},
	reflect.TypeFor[storagev1.StorageClass](): {
		modelled: "metadata provisioner reclaimPolicy allowVolumeExpansion volumeBindingMode allowedTopologies", noBearing: "parameters mountOptions",
	},
	reflect.TypeFor[storagev1.CSIDriverSpec](): {
		modelled: "attachRequired",
		noBearing: "podInfoOnMount volumeLifecycleModes fsGroupPolicy tokenRequests requiresRepublish seLinuxMount nodeAllocatableUpdatePeriodSeconds " +
			"serviceAccountTokenInSecrets preventPodSchedulingIfMissing",
		gaps: map[string]gap{"storageCapacity": {assumption: "storage capacity is not simulated: a new volume is assumed to fit anywhere", unless: "false"}},
	},
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

// gapsIn returns the gaps among the fields that are set in a part of an object. Nil has none.
func gapsIn[T any](part *T) (found []gap) {
	if part == nil {
		return nil
	}
	value := reflect.ValueOf(part).Elem()
	listed := classes[value.Type()].gaps
	for i := range value.NumField() {
		if field := value.Field(i); !field.IsZero() {
			if g, isGap := listed[jsonName(value.Type().Field(i))]; isGap && (g.unless == "" || textOf(field) != g.unless) {
				found = append(found, g)
			}
		}
	}
	return found
}

func textOf(field reflect.Value) string {
	if text, ok := field.Interface().(fmt.Stringer); ok {
		return text.String()
	}
	return fmt.Sprint(reflect.Indirect(field).Interface())
}
