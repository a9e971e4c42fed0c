#include "profile/labels.h"

#include "base/text.h"

void labels_find_units(struct profile *profile, struct map *unit_by_key)
{
    VECTOR(string_id) keys = {0};
    VECTOR_EACH (sample, &profile->samples) {
        for (uint32_t i = 0; i < sample->label_count; i++) {
            const struct label *label = profile_label_at(profile, sample, i);
            uint32_t known = label->text ? 1 : map_get(unit_by_key, label->key);
            if (known == MAP_NONE)
                VECTOR_PUSH(&keys, label->key);
            if (known == MAP_NONE || (known == 0 && label->unit))
                map_put(unit_by_key, label->key, label->unit);
        }
    }
    VECTOR_EACH (key, &keys) {
        const char *text = profile_text(profile, *key);
        bool is_size = text_equal(text, "request") || text_equal(text, "alignment");
        if (map_get(unit_by_key, *key) == 0)
            map_put(unit_by_key, *key, is_size ? profile_intern(profile, "bytes") : *key);
    }
    VECTOR_FREE(&keys);
}

void labels_add_to_all(struct profile *profile, const char *key, const char *text)
{
    struct label added = {.key = profile_intern(profile, key)};
    added.text = profile_intern(profile, text);
    VECTOR_EACH (sample, &profile->samples) {
        size_t first = profile->labels.count;
        for (uint32_t i = 0; i < sample->label_count; i++)
            if (profile_label_at(profile, sample, i)->key != added.key)
                VECTOR_PUSH(&profile->labels, *profile_label_at(profile, sample, i));
        VECTOR_PUSH(&profile->labels, added);
        sample->first_label = (uint32_t)first;
        sample->label_count = (uint32_t)(profile->labels.count - first);
    }
}
