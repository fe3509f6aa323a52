package directussync

import "time"

// LapseLease puts a syncer where it is when its renewals have been late.
func (s *Syncer) LapseLease() { s.safeUntil.Store(&time.Time{}) }
