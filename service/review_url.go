package service

import "cmp"

// SetListenURL gives the base URL at which the server listens. Proposals point to it unless there is a public URL.
func (s *Service) SetListenURL(url string) {
	if s.config.PublicURL == "" {
		s.baseURL.Store(url)
	}
}

// reviewURL returns the address of a proposal's page, or "" if none is known that a browser could open.
func (s *Service) reviewURL(c *caller, proposal string) string {
	configured, _ := s.baseURL.Load().(string)
	base := cmp.Or(configured, c.baseURL)
	if base == "" {
		return ""
	}
	return base + "/ui/proposals/" + proposal
}
