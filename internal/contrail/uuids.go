package contrail

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"

	"github.com/opencontrail/cni/internal/store"
)

// The uuids of the objects that we create are part of the stored format: a
// later release must derive the same ones, or it cannot delete them.

// standaloneVMI derives a VMI's uuid from the node and the attachment. The host name
// and the machine ID both count, since cloned nodes often share one of them.
func standaloneVMI(key store.Key) (string, error) {
	hostname, err := os.Hostname()
	machine, _ := os.ReadFile("/etc/machine-id")
	return seal(derive(hostname+"\n"+strings.TrimSpace(string(machine)), key.String())), err
}

// derive makes a version 8 uuid, which no Contrail component generates.
func derive(from, purpose string) string {
	sum := sha256.Sum256([]byte("opencontrail-cni\n" + from + "\n" + purpose))
	sum[6], sum[8] = sum[6]&0x0f|0x80, sum[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// seal replaces a uuid's last group with a hash of the others.
func seal(uuid string) string { return uuid[:24] + derive(uuid[:24], "seal")[24:] }

// isStandalone reports whether this plugin created a VMI. The uuid alone proves it, so
// a corrupt record or a renamed node can neither hide one of our objects nor
// make another's look like ours.
func isStandalone(vmi string) bool { return len(vmi) == 36 && vmi[14] == '8' && seal(vmi) == vmi }

// newInstanceIP is never the same twice. Contrail refuses to delete a VM or a VMI
// that is in use, but not an instance-ip, so a DELETE that it serves late would
// take the address of a container that has started again.
func newInstanceIP(vmi string) string { return sealFor(vmi, derive(vmi, rand.Text())) }

func sealFor(vmi, uuid string) string { return uuid[:24] + derive(vmi, uuid[:24])[24:] }

// isInstanceIPOf also knows the first release's, whose uuids followed from the family.
func isInstanceIPOf(vmi, uuid string) bool {
	return uuid == sealFor(vmi, uuid) || uuid == derive(vmi, "v4") || uuid == derive(vmi, "v6")
}
