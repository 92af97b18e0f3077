#include "dashboard/input.h"

#include <utf8proc.h>

bool field_edit(struct field *field, int key)
{
    char *text = field->text;
    size_t size = strlen(text);

    if (key == INPUT_BACKSPACE) {
        while (size && (text[--size] & 0xc0) == 0x80)
            ;
    } else if (key == INPUT_CONTROL('W')) {
        while (size && text[--size] != ' ')
            ;
    } else if (key == INPUT_CONTROL('U')) {
        size = 0;
    } else if (key < ' ' || key >= INPUT_UP) {
        return false;
    } else if (size + 4 < sizeof(field->text)) {
        size += (size_t)utf8proc_encode_char(key, (uint8_t *)text + size);
    }
    text[size] = '\0';
    return true;
}

void field_draw(const struct field *field, struct pen *pen)
{
    auto_free char *text = text_escape(field->text, canvas_text_mode(pen->canvas));
    size_t size = strlen(text);
    size_t room = (size_t)MAX(pen_room(pen) - 1, 0);

    pen_text(pen, STYLE_PLAIN, text + size - text_tail(text, size, room));
    pen_text(pen, STYLE_SELECTED, " ");
}

bool input_move(int key, size_t count, size_t page, size_t *index)
{
    size_t last = MAX(count, 1) - 1;

    if (key == INPUT_UP || key == 'k')
        *index -= MIN(*index, 1);
    else if (key == INPUT_DOWN || key == 'j')
        *index += 1;
    else if (key == INPUT_PAGE_UP || key == INPUT_CONTROL('B'))
        *index -= MIN(*index, page);
    else if (key == INPUT_PAGE_DOWN || key == INPUT_CONTROL('F'))
        *index += page;
    else if (key == INPUT_HOME || key == 'g')
        *index = 0;
    else if (key == INPUT_END || key == 'G')
        *index = last;
    else
        return false;
    *index = MIN(*index, last);
    return true;
}

void cursor_reveal(struct cursor *cursor, size_t count, int page)
{
    cursor->page = (size_t)MAX(page, 1);
    cursor->top = MIN(cursor->top, MIN(cursor->index, count - MIN(count, cursor->page)));
    if (cursor->index >= cursor->top + cursor->page)
        cursor->top = cursor->index + 1 - cursor->page;
}
