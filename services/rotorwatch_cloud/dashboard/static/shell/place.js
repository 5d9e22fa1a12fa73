// Addresses: #/PAGE/ID?option=value. They can be bookmarked, and notifications link to them.

export function currentPlace() {
  const [path, query] = location.hash.slice(2).split("?");
  const [page, id] = path.split("/");
  const options = Object.fromEntries(new URLSearchParams(query));
  return { page: page || "fleet", id: /^\d+$/.test(id) ? Number(id) : null, options };
}

export function link(page, id = null, options = {}) {
  const query = String(new URLSearchParams(Object.entries(options).filter(([, value]) => value)));
  return `#/${page}${id == null ? "" : `/${id}`}${query && `?${query}`}`;
}

/** The same place with some options changed. */
export const linkWith = (place, options) => link(place.page, place.id, { ...place.options, ...options });
