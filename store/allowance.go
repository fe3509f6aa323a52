package store

import (
	"encoding/binary"
	"errors"
	"maps"
	"slices"
)

// A Charge is how many folders some writes changed, and when the last of them was made.
type Charge struct{ At, Folders int64 }

// Usage is what a write under an allowance has to know about its user.
type Usage struct {
	// Charges are in order of time.
	Charges []Charge
	// Proposed has the fingerprints of the user's proposals, in any state, that have not expired.
	Proposed []string
	// AnyDeclined says that the tenant has a folder on which a person has lately declined an effect.
	AnyDeclined bool
}

// Usage returns a user's usage, which the caller must not change. Prefetch.Users saves its round trip.
func (tx *Tx) Usage(user string, now int64) (*Usage, error) {
	if usage := tx.cache.usage[user]; usage != nil {
		return usage, nil
	}
	err := tx.query(tx.loadUsage([]string{user}, now)...)
	return tx.cache.usage[user], err
}

// SetCharges replaces the charges of a user. They are sent with the commit.
func (tx *WriteTx) SetCharges(user string, charges []Charge) {
	if usage := tx.cache.usage[user]; usage != nil {
		usage.Charges = charges
	}
	set(&tx.pending.charges, user, charges)
	tx.writes++
}

func (tx *Tx) loadUsage(users []string, now int64) (statements []statement) {
	for _, user := range reserve(&tx.cache.usage, users) {
		usage, b := &Usage{}, tx.builder()
		tx.cache.usage[user] = usage
		ofUser := " WHERE tenant = $1 AND made_by = " + b.arg(user)
		later := " > " + b.typed(now, "bigint")
		sql := "SELECT charges, '' FROM allowance_use" + ofUser +
			" UNION ALL SELECT NULL, fingerprint FROM proposals" + ofUser + " AND expires_at" + later +
			" UNION ALL SELECT NULL, '" + declinedMark + "' WHERE EXISTS" +
			" (SELECT 1 FROM declines WHERE tenant = $1 AND expires_at" + later + ")"
		statements = append(statements, b.prepared(sql, usage.scan))
	}
	return statements
}

// declinedMark stands in the place of a fingerprint, in the row that says that AnyDeclined holds.
const declinedMark = "declined"

// scan reads a row that has the charges, one fingerprint, or declinedMark.
func (u *Usage) scan(row scanner) error {
	var encoded []byte
	var fingerprint string
	err := row.Scan(&encoded, &fingerprint)
	switch {
	case err != nil:
	case fingerprint == declinedMark:
		u.AnyDeclined = true
	case encoded == nil:
		u.Proposed = append(u.Proposed, fingerprint)
	default:
		u.Charges, err = decodeCharges(encoded)
	}
	return err
}

func (tx *Tx) sendCharges(s *sender, charges map[string][]Charge) {
	for _, user := range slices.Sorted(maps.Keys(charges)) {
		b := tx.builder()
		values := "($1, " + b.arg(user) + ", " + b.arg(encodeCharges(charges[user])) + ")"
		sql := "INSERT INTO allowance_use (tenant, made_by, charges) VALUES " + values + replacing("made_by", "charges")
		s.statements = append(s.statements, b.prepared(sql, nil))
	}
}

// encodeCharges writes each charge as two big-endian numbers of eight bytes: its time and its folders.
func encodeCharges(charges []Charge) []byte {
	encoded := make([]byte, 0, len(charges)*chargeBytes)
	for _, charge := range charges {
		encoded = binary.BigEndian.AppendUint64(encoded, uint64(charge.At))
		encoded = binary.BigEndian.AppendUint64(encoded, uint64(charge.Folders))
	}
	return encoded
}

const chargeBytes = 16

func decodeCharges(encoded []byte) ([]Charge, error) {
	if len(encoded)%chargeBytes != 0 {
		return nil, errors.New("a row of allowance_use is damaged")
	}
	charges := make([]Charge, 0, len(encoded)/chargeBytes+1)
	for pair := range slices.Chunk(encoded, chargeBytes) {
		charges = append(charges, Charge{
			At:      int64(binary.BigEndian.Uint64(pair)),
			Folders: int64(binary.BigEndian.Uint64(pair[8:])),
		})
	}
	return charges, nil
}
