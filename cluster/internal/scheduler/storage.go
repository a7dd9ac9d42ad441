package scheduler

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	volumehelpers "k8s.io/component-helpers/storage/volume"

	"github.com/upsim/upsim/cluster/internal/nodekit"
	"github.com/upsim/upsim/cluster/kube"
)

// storageNeeds is what a pod's volumes ask of a node.
type storageNeeds struct {
	any               bool
	disks             []*corev1.Volume
	exclusive         []types.NamespacedName
	affinities, zones []*nodeTest
	unbound           []unboundClaim
}

// unboundClaim is a claim that waits for the scheduler to choose.
type unboundClaim struct {
	claim *corev1.PersistentVolumeClaim
	class *storagev1.StorageClass
	// offers are the volumes that would do, by the hostname that they insist on, if any.
	offers   map[string][]offer
	reserved bool
}

type offer struct {
	volume *corev1.PersistentVolume
	// rank is lowest for the smallest.
	rank int
}

// planStorage fills in the needs, or says why no node can meet them.
func (a *attempt) planStorage() (obstacle string) {
	needs := &a.storage
	for i := range a.pod.object.Spec.Volumes {
		if volume := &a.pod.object.Spec.Volumes[i]; isDisk(volume) {
			needs.disks = append(needs.disks, volume)
		}
	}
	needs.any = len(needs.disks)+len(a.pod.claims)+len(a.pod.inline) > 0
	for _, name := range a.pod.claims {
		claim := kube.Claims.Get(a.view, name.Namespace, name.Name)
		switch {
		case claim == nil:
			return fmt.Sprintf("persistentvolumeclaim %q not found", name.Name)
		case claim.Status.Phase == corev1.ClaimLost:
			return fmt.Sprintf("persistentvolumeclaim %q bound to non-existent persistentvolume %q", name.Name, claim.Spec.VolumeName)
		case claim.DeletionTimestamp != nil:
			return fmt.Sprintf("persistentvolumeclaim %q is being deleted", name.Name)
		case nodekit.Bound(claim):
			volume := kube.Volumes.Get(a.view, "", claim.Spec.VolumeName)
			if volume == nil {
				return fmt.Sprintf("persistentvolume %q not found", claim.Spec.VolumeName)
			}
			needs.affinities, needs.zones = append(needs.affinities, a.affinityTest(volume)), append(needs.zones, a.zoneTest(volume))
		case claim.Spec.VolumeName == "" && nodekit.WaitsForConsumer(nodekit.ClassOf(a.view, claim)):
			needs.unbound = append(needs.unbound, a.offersFor(claim))
		default:
			obstacle = "pod has unbound immediate PersistentVolumeClaims"
		}
		if slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod) {
			needs.exclusive = append(needs.exclusive, name)
		}
	}
	slices.SortStableFunc(needs.unbound, func(a, b unboundClaim) int {
		return a.claim.Spec.Resources.Requests.Storage().Cmp(*b.claim.Spec.Resources.Requests.Storage())
	})
	return obstacle
}

func (a *attempt) offersFor(claim *corev1.PersistentVolumeClaim) unboundClaim {
	unbound := unboundClaim{claim: claim, class: nodekit.ClassOf(a.view, claim), offers: map[string][]offer{}}
	var volumes []*corev1.PersistentVolume
	if volume := a.volumes.Reserved(claim); volume != nil {
		volumes, unbound.reserved = append(volumes, volume), true
	} else if !volumehelpers.IsDelayBindingProvisioning(claim) {
		volumes = a.volumes.Free(claim)
	}
	for rank, volume := range volumes {
		host := hostOf(volume)
		unbound.offers[host] = append(unbound.offers[host], offer{volume, rank})
	}
	return unbound
}

func hostOf(volume *corev1.PersistentVolume) string {
	if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil && len(affinity.Required.NodeSelectorTerms) == 1 {
		for _, required := range affinity.Required.NodeSelectorTerms[0].MatchExpressions {
			if required.Key == corev1.LabelHostname && required.Operator == corev1.NodeSelectorOpIn && len(required.Values) == 1 {
				return required.Values[0]
			}
		}
	}
	return ""
}

func (c *cache) affinityTest(volume *corev1.PersistentVolume) *nodeTest {
	if volume.Spec.NodeAffinity == nil {
		return nil
	}
	required := volume.Spec.NodeAffinity.Required
	// An in-tree volume names labels that newer nodes have only in its driver's form.
	if translated := nodekit.AsCSI(volume); translated != volume && required != nil && translated.Spec.NodeAffinity != nil {
		required = &corev1.NodeSelector{NodeSelectorTerms: slices.Concat(required.NodeSelectorTerms, translated.Spec.NodeAffinity.Required.NodeSelectorTerms)}
	}
	return c.selectorTest(nil, required)
}

// zoneLabels pairs each label that places a volume with its successor.
var zoneLabels = [...][2]string{
	{corev1.LabelTopologyZone, corev1.LabelTopologyZone}, {corev1.LabelFailureDomainBetaZone, corev1.LabelTopologyZone},
	{corev1.LabelTopologyRegion, corev1.LabelTopologyRegion}, {corev1.LabelFailureDomainBetaRegion, corev1.LabelTopologyRegion},
}

func (c *cache) zoneTest(volume *corev1.PersistentVolume) *nodeTest {
	var wanted [len(zoneLabels)]string
	for i, label := range zoneLabels {
		wanted[i] = volume.Labels[label[0]]
	}
	if wanted == [len(zoneLabels)]string{} {
		return nil
	}
	return c.test(appendWords([]byte("zone"), wanted[:]...), func() func(*corev1.Node) int64 {
		return func(object *corev1.Node) int64 {
			placed, fits := false, true
			for i, label := range zoneLabels {
				value, labelled := object.Labels[label[0]]
				if placed = placed || labelled; !labelled {
					value = object.Labels[label[1]]
				}
				fits = fits && (wanted[i] == "" || slices.Contains(strings.Split(wanted[i], "__"), value))
			}
			// A node that says nothing of where it is can take any volume.
			if fits || !placed {
				return 1
			}
			return 0
		}
	})
}

func allPass(tests []*nodeTest, n *node) bool {
	for _, test := range tests {
		if !test.passes(n) {
			return false
		}
	}
	return true
}

func (a *attempt) filterStorage(n *node) (why reason) {
	needs := &a.storage
	if len(needs.disks) > 0 && n.diskTaken(needs.disks) {
		return diskTaken
	}
	for _, claim := range needs.exclusive {
		if a.claimUsers[claim] > 0 {
			return claimTaken
		}
	}
	if a.exceedsVolumeLimit(n) {
		return volumeLimit
	}
	if !allPass(needs.affinities, n) {
		why = volumeAffinity
	}
	if _, found := a.matchVolumes(n); !found {
		why |= noVolume
	}
	if why == 0 && !allPass(needs.zones, n) {
		return volumeZone
	}
	return why
}

// matchVolumes returns a volume for each unbound claim on that node, or nil for
// one that will be provisioned.
func (a *attempt) matchVolumes(n *node) (volumes []*corev1.PersistentVolume, found bool) {
	for _, unbound := range a.storage.unbound {
		var best offer
		if len(unbound.offers) > 0 {
			for _, host := range [...]string{"", n.object.Labels[corev1.LabelHostname]} {
				at := slices.IndexFunc(unbound.offers[host], func(offered offer) bool {
					return !slices.Contains(volumes, offered.volume) && a.affinityTest(offered.volume).passes(n)
				})
				if at >= 0 && (best.volume == nil || unbound.offers[host][at].rank < best.rank) {
					best = unbound.offers[host][at]
				}
			}
		}
		if best.volume == nil {
			selected, chosen := unbound.claim.Annotations[volumehelpers.AnnSelectedNode]
			if unbound.reserved || chosen && selected != n.name || !nodekit.Provisions(unbound.class) || !nodekit.TopologyAllows(unbound.class, n.object) {
				return nil, false
			}
		}
		volumes = append(volumes, best.volume)
	}
	return volumes, true
}
