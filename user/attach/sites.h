/* The sites of the probe sets in use: their entries in the kernel's table, and who needs each. */
#pragma once

#include "attach/closer.h"
#include "attach/wanted.h"

struct batch;

struct live_site {
    const struct probe_site *site;
    struct live_set *set;
    uint32_t id;         /* in the kernel's table; 0 if it cannot be probed */
    uint32_t users;      /* its tallies that are admitted */
    struct batch *batch; /* the sites that it is linked with, or NULL */
};

typedef VEC(struct live_site *) live_site_list;

struct live_set {
    struct probe_set *probes;
    struct live_site **sites; /* one for each of those */
    size_t scopes;            /* that want it */
    size_t leaving_scopes;    /* that still have links */
    bool is_shared;           /* its one scope is every process that maps the file */
    struct batch *batches;
    double site_ns; /* what linking one site takes */
    struct hit_costs costs;
    size_t costed_scopes;
};

/* A site that gets no probe, or with no site, a process that gets none of the set's. */
struct attach_failure {
    struct probe_set *set; /* a reference */
    const struct probe_site *site;
    pid_t pid;
    int error;
};

typedef VEC(struct attach_failure) failure_list;

void failures_free(failure_list *failures);

struct sites;

/* Sites that cannot be probed are added to `failures`. */
struct sites *sites_new(struct kernel *kernel, struct closer *closer, failure_list *failures);
void sites_free(struct sites *sites);

/* The one in use that has an earlier stage of these probes, or NULL. */
struct live_set *sites_find_earlier(const struct sites *sites, const struct probe_set *probes);
/* Moves it on to this stage. The sites that it has keep their ids, and so their links. */
void sites_grow_set(struct sites *sites, struct live_set *set, struct probe_set *probes,
                    const struct wanted *wanted);
/* Finds the set, or writes it to the kernel. */
struct live_set *sites_add_set(struct sites *sites, struct probe_set *probes,
                               const struct wanted *wanted);
/* Drops the sets that are in no scope, and tells the kernel what a hit now costs in the others. */
void sites_update(struct sites *sites, const struct hit_costs *costs);
void sites_refuse(struct sites *sites, struct live_site *site, int error);

/* Appends the sites that gain their first user, or lose their last. */
void sites_switch_tally(struct sites *sites, uint32_t id, bool is_admitted,
                        live_site_list *changed);
const live_site_list *sites_of_tally(struct sites *sites, uint32_t tally);
/* NULL if no site has the id. */
const struct live_site *sites_find(const struct sites *sites, uint32_t id);
